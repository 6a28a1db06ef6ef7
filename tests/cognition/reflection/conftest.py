import json
import shlex
import sys
from pathlib import Path

import pytest
from support import run_cli

# Keeps each request, and prints the first answer that is left. `T:words` in it becomes the id of the turn with them.
_PROGRAM = """
import json, re, sys
from pathlib import Path
folder, request = Path(sys.argv[1]), sys.stdin.buffer.read().decode()
(folder / f"request-{len(list(folder.glob('request-*'))):03}").write_text(request, encoding="utf-8")
data = json.loads(request[request.index("\\n\\n{"):])
turns = [turn for conversation in data["conversations"] for turn in conversation["turns"]]
answer = '{"lessons": []}'
if waiting := sorted(folder.glob("answer-*")):
    answer = waiting[0].read_text(encoding="utf-8")
    waiting[0].unlink()
if answer == "fail":
    sys.exit("quota exceeded")
def turn_with(found):
    return json.dumps(next(turn["id"] for turn in turns if found[1] in json.dumps(turn, ensure_ascii=False)))
sys.stdout.buffer.write(re.sub('"T:([^"]*)"', turn_with, answer).encode())
"""


class ScriptedCommand:
    """An `llm.command` that follows a script."""

    def __init__(self, folder):
        self.folder, self.written = folder, 0

    def will_say(self, *answers):
        for answer in answers:
            self.written += 1
            text = answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)
            (self.folder / f"answer-{self.written:03}").write_text(text, encoding="utf-8")

    def distil(self, *lessons, done=()):
        """Run `reflect --auto` with this answer, and return its report."""
        self.will_say({"lessons": lessons, "done": done})
        return run_cli("reflect", "--auto", "--json").json

    @property
    def texts(self):
        return [path.read_text(encoding="utf-8") for path in sorted(self.folder.glob("request-*"))]

    @property
    def requests(self):
        return [json.loads(text[text.index("\n\n{") :]) for text in self.texts]

    @property
    def turns(self):
        return [turn for request in self.requests for one in request["conversations"] for turn in one["turns"]]


@pytest.fixture
def model(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("model")
    (program := folder / "model.py").write_text(_PROGRAM)
    words = [sys.executable, str(program), str(folder)]
    line = " ".join(f'"{word}"' for word in words) if sys.platform == "win32" else shlex.join(words)
    monkeypatch.setenv("EXPMEM_LLM_COMMAND", line)
    return ScriptedCommand(folder)


@pytest.fixture
def project():
    """The current folder, where the commands run."""
    return Path.cwd()
