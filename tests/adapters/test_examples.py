import subprocess
import sys

import pytest
from support import CHECKOUT


@pytest.mark.parametrize("name", ["langgraph_agent.py", "openai_agent.py", "pydantic_ai_agent.py"])
def test_a_second_conversation_knows_the_first_and_another_user_does_not(name, real_model, monkeypatch, tmp_path, home):
    example = CHECKOUT / "examples" / name
    assert len(example.read_text("utf-8").splitlines()) < 40
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    ran = subprocess.run([sys.executable, example], capture_output=True, encoding="utf-8")
    assert (ran.returncode, ran.stderr) == (0, "")
    _, second, other = ran.stdout.split("\n\nTo ")  # each model says back what it was told
    assert second.startswith("ada") and "I am allergic to peanuts." in second
    assert other.startswith("bob") and "peanuts" not in other
    assert not home.exists()
