import json

import pytest
from hook_driver import files_in
from support import run_cli


@pytest.fixture
def folder(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "opencode").mkdir()
    return tmp_path / "opencode"


def test_setup_adds_one_file_imports_can_be_repeated_and_is_taken_back(folder):
    (folder / "opencode.jsonc").write_text("{} // mine")
    (folder / "AGENTS.md").write_bytes("\ufeff# Rules\r\n\r\n## Commits\r\n\r\nWrite short subjects.\r\n".encode())
    before = files_in(folder)

    assert "expmem.js" in run_cli("setup", "opencode", "--dry-run").out
    assert files_in(folder) == before
    assert [one["created"] for one in run_cli("setup", "opencode", "--yes", "--json").json["imports"]] == [1]
    assert files_in(folder).keys() - before.keys() == {folder / "plugins" / "expmem.js"}
    assert "Nothing to change" in run_cli("setup", "opencode").out
    run_cli("setup", "opencode", "--remove", "--yes")
    assert files_in(folder) == before


def test_another_plugin_of_the_same_name_is_left_alone(folder):
    (folder / "plugins").mkdir()
    (theirs := folder / "plugins" / "expmem.js").write_text("export const Mine = () => ({})")

    assert "it is another plugin" in run_cli("setup", "opencode", "--yes").err
    run_cli("setup", "opencode", "--remove", "--yes")
    assert theirs.read_text() == "export const Mine = () => ({})"


def test_doctor_finds_a_plugin_that_has_moved(folder):
    run_cli("setup", "opencode", "--yes")
    loader = folder / "plugins" / "expmem.js"
    loader.write_text(loader.read_text().replace("index.mjs", "gone.mjs"))

    (failed,) = [check for check in json.loads(run_cli("doctor", "--json").out)["checks"] if not check["ok"]]
    assert failed["name"] == "opencode registration"
    assert "gone.mjs" in failed["detail"]
