import json

import pytest
from support import run_cli


@pytest.mark.parametrize(("host", "name"), [("claude", ".claude/settings.json"), ("codex", ".codex/hooks.json")])
def test_doctor_mentions_the_missing_hooks_and_setup_only_appends_them(scratch_homes, monkeypatch, host, name):
    monkeypatch.setenv("PATH", str(scratch_homes))  # no host of this machine is found

    def remarks():
        checks = json.loads(run_cli("doctor", "--json").out)["checks"]
        return [(check["ok"], check["detail"]) for check in checks if "would add" in check["detail"]]

    run_cli("setup", host, "--yes")
    file = scratch_homes / name
    whole, earlier = json.loads(file.read_bytes()), json.loads(file.read_bytes())
    del earlier["hooks"]["SubagentStart"]
    assert "Bash" in earlier["hooks"]["PreToolUse"].pop()["matcher"]
    file.write_text(json.dumps(earlier))
    ((ok, detail),) = remarks()
    assert ok and "guards" in detail and "subagent" in detail
    run_cli("setup", host, "--yes")
    assert (json.loads(file.read_bytes()), remarks()) == (whole, [])
