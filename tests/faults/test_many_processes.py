import json
import subprocess
import sys

import pytest
from support import CHECKOUT

OPERATIONS = {"add", "edit", "search", "import_file", "reflect", "forget"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.slow
def test_eight_processes_some_killed_lose_no_acknowledged_write_and_bring_back_nothing_forgotten():
    script = [sys.executable, CHECKOUT / "benchmarks" / "kills.py"]
    ran = subprocess.run([*script, "--survivors", "5", "--kills", "3", "--steps", "8"], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    result = json.loads(ran.stdout)
    assert (result["kills"], result["faults"]) == (3, [])
    assert set(result["acknowledged"]) >= OPERATIONS
