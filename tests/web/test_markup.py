import re
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CHECKOUT

from expmem.web.app import STATIC
from expmem.web.page.markup import difference, rendered

HARMLESS = {"pre", "code", "a", "strong", "h3"}
PIECES = st.sampled_from([*"#*`[]()<>!|-:\n \\&a1.~中", "http://x", "javascript:x", "<b>", "\n\n", "```", "\r\n"])
TEXTS = st.lists(PIECES, max_size=40).map("".join)


def text_of(nodes):
    return "".join(node if isinstance(node, str) else text_of(node[2:]) for node in nodes)


def elements_of(nodes):
    return [one for node in nodes if not isinstance(node, str) for one in (node[:2], *elements_of(node[2:]))]


def test_markdown_is_set_off_with_its_marks():
    nodes = rendered("# A\n- **b** `c` [d](https://e.example/f).\n```sh\ng\n```")
    assert [(node[0], node[2]) for node in nodes if not isinstance(node, str)] == [
        *[("h3", "# A\n"), ("strong", "**b**"), ("code", "`c`")],
        *[("a", "https://e.example/f"), ("pre", "```sh\ng\n```")],
    ]


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        '<img src=x onerror="alert(1)">',
        "<!-- hidden -->",
        "pkg/__init__.py, 2*3*4, 2**3**4, src/**/*.py and **/x/**, ~~a~~",
        "+ added\n> out.txt\n\n---\n\n007) bond",
        "[click](javascript:alert(1))",
        "[click](data:text/html,x)",
        "[click](/page/forget)",
        "<javascript:alert(1)>",
        "[hidden]: example.com",
        "&lt;b&gt; C:\\work\\.venv",
        "> " * 40 + "deep",
        "a " * 40_000,
    ],
    ids=lambda text: text[:30],
)
def test_what_is_not_plain_markdown_shows_as_written(text):
    nodes = rendered(text)
    assert text_of(nodes) == text
    assert {tag for tag, _ in elements_of(nodes)} <= {"pre"}


@settings(max_examples=200, deadline=None, derandomize=True)
@given(TEXTS)
def test_any_text_shows_whole_in_harmless_elements(text):
    assert text_of(rendered(text)) == text
    for tag, attributes in elements_of(rendered(text)):
        assert tag in HARMLESS
        assert set(attributes) <= {"href", "target", "rel"}
        assert attributes.get("href", "http://").startswith(("http://", "https://"))


@settings(max_examples=100, deadline=None, derandomize=True)
@given(TEXTS, TEXTS)
def test_a_difference_holds_both_texts_whole(before, after):
    spans = difference(before, after)
    assert "".join(text for kind, text in spans if kind != "ins") == before
    assert "".join(text for kind, text in spans if kind != "del") == after


def test_a_difference_marks_words_and_chinese_characters():
    assert difference("port 80 每周二", "port 81 每周四") == [
        *[("same", "port "), ("del", "80"), ("ins", "81")],
        *[("same", " 每周"), ("del", "二"), ("ins", "四")],
    ]


def words_of(language):
    source = "".join(path.read_text("utf-8") for path in (STATIC / "lang" / language).glob("*.js"))
    return {key: set(re.findall(r"{\w+}", text)) for key, text in re.findall(r'"([\w.-]+)":\s+"(.*)",', source)}


def test_both_languages_have_every_text_that_the_page_asks_for():
    source = "".join(path.read_text("utf-8") for path in STATIC.rglob("*.js") if "lang" not in path.parts)
    asked = set(re.findall(r'\bt\("([\w.-]+)"', source))
    assert len(asked) > 100 and asked <= set(words_of("en"))
    assert words_of("en") == words_of("zh")


def test_the_wheel_can_ship_every_file_of_the_page():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))
    patterns = project["tool"]["setuptools"]["package-data"]["expmem.web"]
    assert {path for pattern in patterns for path in STATIC.parent.glob(pattern)} == set(STATIC.rglob("*"))
