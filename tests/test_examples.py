import subprocess
import sys

import pytest
from support import CHECKOUT


@pytest.fixture
def run_example(real_model, monkeypatch, tmp_path, home):
    monkeypatch.setenv("TMPDIR", str(tmp_path))

    def run(name):
        ran = subprocess.run([sys.executable, CHECKOUT / "examples" / name], capture_output=True, encoding="utf-8")
        assert ran.returncode == 0, ran.stderr
        assert not home.exists()
        return ran.stdout

    return run


def test_the_quickstart_finds_the_current_value(run_example):
    lines = run_example("quickstart.py").splitlines()
    assert lines[:2] == ["Found: The staging database listens on port 6543", "Values so far: 2"]
    assert lines[-1] == "After forgetting: 3 records"


def test_the_agent_reflects_under_pressure_and_uses_the_insight_in_its_next_session(run_example):
    first, second = run_example("agent_loop.py").split("The next session is told:")
    assert first.count('<expmem kind="pressure">') == 1
    assert "Run completed, opened by pressure" in first
    assert "candidate insight, by user] Flaky tests here come from reading the real clock" in second


def test_the_tour_imports_searches_reflects_and_shows_the_json(run_example):
    learning, *steps = run_example("tour.py").split("\n$ expmem ")
    assert "] we use pnpm in this repo, never npm.\n" in learning.partition("On Tuesday")[2]
    assert "New lessons (1)" in steps[0]
    assert "14 created" in steps[1]
    assert "13 created" in steps[1]
    assert "centimetre off" in steps[2]
    assert "库存同步会重复扣减" in steps[3]
    assert '"kind": "insight"' in steps[-2]
    assert '"sourceMemoryIds"' in steps[-2]
