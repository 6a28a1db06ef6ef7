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
COMPOSED += ("guards, which stop a command or an edit, and", "the {} hook, ")
COMPOSED += tuple(f"cannot {action} " for action in ("read", "write", "open", "create", "remove"))
PACKAGE = Path(expmem.__file__).parent

pytestmark = pytest.mark.slow


def nodes_in(paths):
    return (node for path in paths for node in ast.walk(ast.parse(path.read_bytes())))


@pytest.fixture
def messages():
    source = re.sub(r"(?m)^\s*//.*", "", (STATIC / "lang" / "zh" / "messages.js").read_text("utf-8"))
    return ast.literal_eval(source.partition("export default")[2].strip().removesuffix(";"))


def test_each_translated_message_is_still_the_servers(messages):
    ours = "\n".join(str(node.value) for node in nodes_in(PACKAGE.rglob("*.py")) if isinstance(node, ast.Constant))
    for english, chinese in messages:
        assert all(int(number) < english.count("{}") for number in re.findall(r"{\+?(\d)}", chinese)), english
    checked = [english for english, _ in messages if not english.startswith((*OF_PYDANTIC, *COMPOSED))]
    assert [english for english in checked if not all(part.strip(" .") in ours for part in english.split("{}"))] == []


def test_each_check_of_a_host_has_a_chinese_name():
    nodes = nodes_in([*PACKAGE.glob("hosts/*/setup.py"), *PACKAGE.glob("hosts/setup/*.py")])
    checks = (node for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == "Check")
    names = {check.args[1].value for check in checks if isinstance(check.args[1], ast.Constant)}
    known = re.findall(r'"check\.(.*?)":', (STATIC / "lang" / "zh" / "upkeep.js").read_text("utf-8"))
    assert len(names) > 5 and names <= set(known)
