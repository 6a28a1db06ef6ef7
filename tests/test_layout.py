"""The rules of docs/architecture.md that import-linter cannot check."""

import ast
import re
from collections import Counter, defaultdict

import pytest
from support import CHECKOUT

from expmem.hosts.registry import PACKAGES

SOURCE = CHECKOUT / "expmem"
MODULES = {path.relative_to(SOURCE).as_posix(): ast.parse(path.read_text("utf-8")) for path in SOURCE.rglob("*.py")}
SQL = re.compile(r"\b(?:SELECT|INSERT|UPDATE|DELETE FROM|WHERE|ORDER BY|PRAGMA|VACUUM|IS (?:NOT )?NULL)\b|\w = \?")


def strings(tree):
    return [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def tables(tree, after):
    return {name for text in strings(tree) for name in re.findall(rf"\b(?:{after}) ([a-z_]+)\b(?!\()", text)}


def test_sql_about_a_table_is_written_only_in_the_module_that_creates_it():
    owners = 0
    for name, tree in MODULES.items():
        if name in ("hosts/opencode/database.py", "hosts/copilot/database.py"):  # about those hosts' own tables
            continue
        created = tables(tree, "CREATE TABLE IF NOT EXISTS|CREATE TABLE|WITH RECURSIVE")
        owners += bool(created)
        assert tables(tree, "FROM|JOIN|INTO|UPDATE") <= created, name
        if not created and name != "retrieval/language/key_parts.py":  # which recognises pasted SQL
            assert not any(map(SQL.search, strings(tree))), name
    assert owners


@pytest.mark.parametrize("host", PACKAGES)
def test_outside_its_package_a_host_is_named_in_two_files_at_most(host):
    word = re.compile(rf"(?<![a-z]){host}(?![-_]expmem)", re.IGNORECASE)  # dsh-expmem is a plugin that we import from
    naming = [
        name
        for path in SOURCE.rglob("*")
        if path.suffix in (".py", ".js", ".mjs", ".html")
        and not (name := path.relative_to(SOURCE).as_posix()).startswith((f"hosts/{host}/", f"hosts/{host}_plugin/"))
        and word.search(path.read_text("utf-8"))
    ]
    assert "hosts/registry.py" in naming
    assert len(naming) <= 2 and not any(name.startswith("recall/") for name in naming), naming


def test_no_folder_holds_many_more_than_twenty_modules():
    folder, modules = Counter(name.rpartition("/")[0] for name in MODULES).most_common(1)[0]
    assert modules <= 22, folder


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for name, tree in MODULES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(name)
    assert {name: found for name, found in homes.items() if len(found) > 1} == {}
