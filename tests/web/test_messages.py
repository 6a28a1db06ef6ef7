"""The Chinese page knows the server's messages by their English words, so a reworded one must not go unnoticed."""

import ast
import re
from pathlib import Path

import pytest

import expmem
from expmem.web.app import STATIC

OF_PYDANTIC = ("Field required", "String should", "List should", "Input should")
# The server puts these together from several pieces.
COMPOSED = ("conflicts with the verified record", "you said on", "the agent said on", "a command failed on")


@pytest.mark.slow
def test_each_translated_message_is_still_the_servers():
    trees = (ast.parse(path.read_bytes()) for path in Path(expmem.__file__).parent.rglob("*.py"))
    ours = "\n".join(str(node.value) for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    source = re.sub(r"(?m)^\s*//.*", "", (STATIC / "lang" / "zh" / "messages.js").read_text("utf-8"))
    messages = ast.literal_eval(source.partition("export default")[2].strip().removesuffix(";"))
    for english, chinese in messages:
        assert all(int(number) < english.count("{}") for number in re.findall(r"{\+?(\d)}", chinese)), english
    checked = [english for english, _ in messages if not english.startswith((*OF_PYDANTIC, *COMPOSED))]
    assert [english for english in checked if not all(part.strip(" .") in ours for part in english.split("{}"))] == []
