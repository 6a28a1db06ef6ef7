import pytest

from expmem.retrieval.language.term_weights import topic_words

GO, NEXT = "The service is built with Go version 1.22.", "The web app runs on Next version 14."


@pytest.mark.parametrize(
    ("prompt", "word"),
    [
        *((prompt, "go") for prompt in ("which Go version?", "Go version?", "go test hangs", "rewrite it in go")),
        *((prompt, "go") for prompt in ("Go 用的哪个版本", "update go.mod", "upgrade Go")),
        *((prompt, "next") for prompt in ("next build fails", "what version of Next", "is Next.js set up")),
        ("which make target", "make"),
        ("why `continue` here", "continu"),
    ],
)
def test_a_filler_word_counts_where_it_is_a_name(prompt, word):
    assert (1.0, {word}) in topic_words(prompt)


@pytest.mark.parametrize("prompt", ["go ahead", "Go", "next", "OK. Go on", "let's go", "makes sense", "Next, go ahead"])
def test_as_filler_it_does_not(prompt):
    assert topic_words(prompt) == []


def test_the_record_about_the_named_tool_is_injected(either):
    either.add_many([{"content": text} for text in (GO, NEXT)])
    for session, (prompt, wanted) in enumerate([("which Go version?", [GO]), ("which next version?", [NEXT])]):
        told = either.context(prompt, str(session))
        assert [text for text in (GO, NEXT) if text in told] == wanted
    assert either.context("go ahead with the next one", "other") == ""
