import json
import os
import subprocess
from pathlib import Path

import pytest
from support import call_of

from expmem.cognition.injection.inject import Moment, inject

CODE = "".join(f"line {n}\n" for n in range(20))
COMMIT = "git add -A && git -c user.name=u -c user.email=u@example.com commit -qm change"
MOVES = {
    "git mv": "git mv tides.py lib/waves.py",
    "committed": f"git mv tides.py lib/waves.py && {COMMIT}",
    "twice": f"git mv tides.py a.py && {COMMIT} && git mv a.py b.py && {COMMIT} && git mv b.py lib/waves.py",
    "plain": "mv tides.py lib/waves.py",
    "plain, after git mv": f"git mv tides.py a.py && {COMMIT} && mv a.py lib/waves.py",
    "without git": "rm -rf .git; mv tides.py lib/waves.py",
}


@pytest.fixture
def shell(project):
    if os.name == "nt":
        pytest.skip("these moves are made by a POSIX shell")
    return lambda script: subprocess.run(["sh", "-ec", script], cwd=project, check=True, capture_output=True)


@pytest.fixture
def record(memory, project, shell):
    (project / "tides.py").write_text(CODE)
    shell(f"mkdir lib; git init -q; {COMMIT}")
    return memory.add("Generated: edit the template", paths=["tides.py"])


def where(memory, record):
    record = memory.get(record.id)
    return [anchor.path for anchor in record.anchors], record.stale


@pytest.mark.parametrize("move", MOVES)
def test_an_anchor_follows_its_file(memory, project, shell, record, move):
    call, files = call_of(memory), [str(project / "lib/waves.py")]
    inject(call, Moment(event="start", session_id="chat", host="dsh"))
    shell(MOVES[move])
    assert call.store.conversation_states.has_news("chat", None, None, files)
    assert "edit the template" in inject(call, Moment(event="tool", session_id="chat", host="dsh", files=files))
    assert not call.store.conversation_states.has_news("chat", None, None, files)
    assert where(memory, record) == (["lib/waves.py"], [])
    assert memory.upkeep.review(types=["stale"]).items == []


@pytest.mark.parametrize("move", ["git mv", "committed", "plain"])
def test_a_file_that_was_also_changed_is_followed_and_stale(memory, shell, record, move):
    shell(f"echo more >> tides.py; {MOVES[move]}")
    assert where(memory, record) == (["lib/waves.py"], ["lib/waves.py"])


def test_an_anchor_without_a_hash_follows_git(memory, shell, record):
    file = Path(record.path)
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"anchors": [{"path": "tides.py"}]}))
    call_of(memory).personal.archive.refresh(scan=True)
    shell(MOVES["committed"])
    assert where(memory, record) == (["lib/waves.py"], [])


def test_the_record_is_rewritten_only_when_it_is_confirmed(memory, shell, record):
    before = Path(record.path).read_text()
    shell(f"git checkout -qb other; {MOVES['committed']}")
    assert where(memory, record) == (["lib/waves.py"], [])
    shell("git checkout -q -")
    assert (where(memory, record), Path(record.path).read_text()) == ((["tides.py"], []), before)
    shell("git checkout -q other")
    assert memory.confirm(record.id).warnings == []
    assert "lib/waves.py" in Path(record.path).read_text()


@pytest.mark.parametrize(
    "script", [f"cp tides.py twin.py; {COMMIT}", "cp tides.py a.py; cp tides.py b.py", "ls > x.py"]
)
def test_a_deleted_file_is_not_taken_for_another(memory, shell, record, script):
    shell(f"{script}; rm tides.py")
    assert where(memory, record) == (["tides.py"], ["tides.py"])
