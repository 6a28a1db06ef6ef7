import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from expmem.hosts.setup.commented_files import parse, rewriting

VALUES = st.recursive(
    st.sampled_from([2, None, "a // b", '/* " */', "中文"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=6,
)
DOCUMENTS = st.dictionaries(st.sampled_from("abc"), VALUES)


def becoming(wanted, **options):
    def change(document):
        document.clear()
        document.update(wanted)

    return rewriting(change, **options)


@settings(max_examples=150, deadline=None)
@given(DOCUMENTS, DOCUMENTS, st.sampled_from([None, 2]), st.sampled_from([" // c, ]\n", " /* c, } */ "]))
def test_any_document_becomes_any_other(old, new, indent, comment):
    commented = json.dumps(old, indent=indent, separators=(f"{comment},{comment}", ": ")).replace("[", f"[{comment}")
    text = becoming(new)(f"// first\n{commented} // last")
    assert parse(text) == new
    assert (text[:9], text[-8:]) == ("// first\n", " // last")


@settings(max_examples=50, deadline=None)
@given(DOCUMENTS, DOCUMENTS)
def test_so_it_does_with_trailing_commas(old, new):
    text = re.sub(r"(?<=\S)(?<!,)(?<![\[{])\n", ",\n", json.dumps(old, indent=2))
    assert parse(becoming(new, trailing_commas=True)(text), trailing_commas=True) == new


def test_a_member_goes_after_the_comments_and_leaves_without_a_trace():
    text = '{\n\t// Mine\n\t"a": [\n\t\t1 // one\n\t] /* end */\n}\n'
    added = becoming({"a": [1, 2], "b": {"c": 3}})(text)
    assert added == '{\n\t// Mine\n\t"a": [\n\t\t1, // one\n\t\t2\n\t], /* end */\n\t"b": {\n\t\t"c": 3\n\t}\n}\n'
    assert becoming({"a": [1]})(added) == text


@pytest.mark.parametrize("text", ["// Nothing yet", '{"a": 1, /* again */ "a": 2, "b": 3, "b": 4}'])
def test_only_a_comment_or_a_repeated_key(text):
    assert parse(becoming({"a": 5})(text)) == {"a": 5}


def test_an_error_names_its_place_in_the_file():
    with pytest.raises(ValueError, match=r"line 3, column \d+ is not JSON, which has no trailing commas"):
        parse('/* one\ntwo */ {\n"a": 1,}')
