import json
import os
from pathlib import Path

import pytest

from expmem.errors import ExpmemError
from expmem.hosts.dsh import patch_file
from expmem.hosts.dsh.setup import PLUGIN, DshSetup
from expmem.hosts.setup import file_changes
from expmem.hosts.setup.interface import Launcher

TEMPLATE = "# Your patch layer for this dsh profile\n[]\n"
PATCH_FILES = {
    "template": TEMPLATE,
    "block": "# mine\n- id: llm  # why\n  config:\n    root: !!js dshHomePath('x')\n\n# the end\n",
    "indented": "  - id: llm\n    disabled: true\n",
    "document marks": "---\n- id: llm\n...\n",
    "literal text": "- id: persona\n  config:\n    text: |\n      你好 🙂\n      - not an entry\n",
    "json": '[\n  {"id": "llm", "disabled": true}\n]\n',
    "trailing comma": "[{id: llm}, # why\n]\n",
    "empty list with a comment": "[ # nothing yet\n]\n",
}


@pytest.fixture
def dsh():
    folder = Path(os.environ["DSH_HOME"])
    folder.mkdir()
    return folder


def set_up(home, removing=False, **launcher):
    changes = file_changes.plan(DshSetup().edits(Launcher(home, **launcher)), removing=removing)
    for change in changes:
        file_changes.apply(change)
    return changes


def entries(path):
    return patch_file.entries(file_changes.read_text(path))


def profile_with_old_plugin(dsh):
    profile = dsh / "profiles" / "web"
    profile.mkdir(parents=True)
    (profile / "package.json").write_text(
        json.dumps({"dsh": {"profile": {"bundles": ["@creative-dswork/dsh-expmem"]}}})
    )
    (profile / "cordis.patch.yml").write_text(TEMPLATE)
    return profile


@pytest.mark.parametrize("text", PATCH_FILES.values(), ids=PATCH_FILES)
def test_the_row_is_added_once_and_its_removal_gives_the_same_text_back(home, text):
    (edit,) = DshSetup().edits(Launcher(home))
    added = edit.add(text)
    *others, ours = patch_file.entries(added)
    assert others == patch_file.entries(text)
    assert ours["insert"][0]["name"] == PLUGIN.as_uri()
    assert edit.add(added) == added
    assert edit.remove(added) == text


@pytest.mark.parametrize("text", ["", "# only a comment", "- id: llm", "- id: llm # no line end"])
def test_a_file_without_a_list_or_a_line_end_takes_the_row(home, text):
    (edit,) = DshSetup().edits(Launcher(home))
    assert edit.add(text).startswith(text)
    assert len(patch_file.entries(edit.add(text))) == len(patch_file.entries(text)) + 1


def test_a_file_that_setup_created_is_removed_again(home, dsh):
    set_up(home)
    assert set_up(home) == []
    set_up(home, removing=True)
    assert not (dsh / "cordis.patch.yml").exists()


def test_removal_finds_a_row_that_was_reformatted_and_keeps_what_follows(home):
    (edit,) = DshSetup().edits(Launcher(home))
    ours = "- insert:\n    - id: expmem-setup\n      name: /old/index.mjs\n"
    assert edit.remove(f"- id: a\n{ours}# about b\n- id: b\n") == "- id: a\n# about b\n- id: b\n"


def test_any_path_stays_one_argument(dsh, tmp_path):
    home = tmp_path / "记忆 🙂: it's #1, [x] !!js"
    set_up(home, python='C:\\Program Files\\"py".exe')
    command = entries(dsh / "cordis.patch.yml")[0]["insert"][0]["config"]["command"]
    assert (command[0], command[-1]) == ('C:\\Program Files\\"py".exe', str(home))


def test_a_moved_python_replaces_the_row(home, dsh):
    set_up(home, python="/old/python")
    set_up(home, python="/new/python")
    (ours,) = entries(dsh / "cordis.patch.yml")
    assert ours["insert"][0]["config"]["command"][0] == "/new/python"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("- id: [a\n", "line 1"),
        ("id: llm\n", "not a YAML list"),
        ("- insert: [{id: expmem-setup}, {id: mine}]\n", "other rows share"),
    ],
)
def test_a_file_that_cannot_be_edited_safely_is_named_and_left_alone(home, dsh, text, cause):
    (dsh / "cordis.patch.yml").write_text(text)
    with pytest.raises(ExpmemError, match=f"cordis.patch.yml.*{cause}"):
        set_up(home)
    assert (dsh / "cordis.patch.yml").read_text() == text


def test_switching_off_the_old_plugin_is_a_question_and_can_be_undone(home, dsh):
    patch = profile_with_old_plugin(dsh) / "cordis.patch.yml"
    assert [edit.path for edit in DshSetup().edits(Launcher(home)) if edit.question] == [patch]
    set_up(home)
    assert [(entry["id"], entry["disabled"]) for entry in entries(patch)] == [("expmem", "true")]
    set_up(home, removing=True)
    assert patch.read_text() == TEMPLATE


def test_doctor_saves_and_injects_through_the_registered_command(home, dsh, tmp_path):
    profile_with_old_plugin(dsh)
    set_up(home)
    assert [(check.name, check.ok) for check in DshSetup().checks(home, tmp_path)] == [("plugin", True)]
    assert len(list(tmp_path.glob("archive/note/*.json"))) == 1
    assert not home.exists()


def test_doctor_names_a_missing_python_and_an_old_plugin_that_is_on(home, dsh, tmp_path):
    set_up(home, python=str(tmp_path / "gone"))
    profile_with_old_plugin(dsh)
    plugin, old = DshSetup().checks(home, tmp_path)
    assert (plugin.ok, old.ok) == (False, False)
    assert "gone" in plugin.detail
    assert "web profile" in old.detail


def test_doctor_notices_that_dsh_uses_another_store(home, dsh, tmp_path):
    set_up(tmp_path / "other")
    (check,) = DshSetup().checks(home, tmp_path / "scratch")
    assert not check.ok
    assert "another store" in check.detail
