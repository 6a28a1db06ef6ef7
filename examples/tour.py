"""The command line in a scratch store: learn a correction, import sample memory, search it, and reflect."""

import json
import shlex
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from scratch import use_scratch_home

SAMPLES = Path(__file__).resolve().parent.parent / "tests" / "samples" / "markdown-memory"


def expmem(*arguments: str) -> str:
    print(f"\n$ expmem {shlex.join(arguments)}", flush=True)
    command = [sys.executable, "-m", "expmem", *arguments]
    output = subprocess.PIPE if "--json" in arguments else None
    return subprocess.run(command, cwd=project, stdout=output, encoding="utf-8", check=True).stdout


def hook(session: str, event: str, said: str = "") -> dict:
    """Play Claude Code: log what the user said, and run the hook as the host would."""
    log = home / f"{session}.jsonl"
    line = {"type": "user", "uuid": str(uuid4()), "sessionId": session, "cwd": str(project)}
    line |= {"timestamp": datetime.now(UTC).isoformat(), "message": {"role": "user", "content": said}}
    with log.open("a", encoding="utf-8") as file:
        file.write(json.dumps(line) + "\n" if said else "")
    payload = {"hook_event_name": event, "session_id": session, "cwd": str(project), "transcript_path": str(log)}
    command = [sys.executable, "-m", "expmem", "hook", "claude", "--home", str(home / ".expmem")]
    done = subprocess.run(command, input=json.dumps(payload), capture_output=True, encoding="utf-8", check=True)
    return json.loads(done.stdout or "{}")


sys.stdout.reconfigure(encoding="utf-8")
home = use_scratch_home()
project = home / "tide-table"
project.mkdir()

correction = "No, we use pnpm in this repo, never npm. Install the dependencies again."
print(f"On Monday you correct your agent, which calls no memory tool:\n  {correction}")
print(f"When its turn ends, you see:\n  {hook('monday', 'Stop', correction)['systemMessage']}")
hook("monday", "Stop", "Thanks, that is all for today.")
print("On Tuesday a new conversation starts with:")
print(hook("tuesday", "SessionStart")["hookSpecificOutput"]["additionalContext"])
expmem("review", "--type", "lesson")

shutil.copytree(SAMPLES / "claude", home / ".claude")
shutil.copytree(SAMPLES / "codex", home / ".codex")

expmem("import", "all", "--workspace", ".")
expmem("search", "why are the exported heights off?", "--limit", "3", "--explain")
expmem("search", "库存为什么扣了两次", "--limit", "1")

expmem("reflect", "start")
prepared = expmem("reflect", "prepare", "--question", "What goes wrong in CSV exports, and how is it caught?", "--json")
evidence = json.loads(prepared)["questions"][0]["hits"][:2]
for hit in evidence:
    print(f"{hit['id'][:8]}  {hit['title']}")
insight = "Export faults come from rounding too early. Compare each export with the reference day."
cited = [argument for hit in evidence for argument in ("--cite", hit["id"][:8])]
expmem("reflect", "commit", "--insight", insight, *cited)

newest = json.loads(expmem("search", "", "--kind", "insight", "--limit", "1", "--json"))["hits"][0]
print(f"{newest['path']}\n{Path(newest['path']).read_text(encoding='utf-8')}", end="")
expmem("reflect", "sources", newest["id"][:8])
print(f"\nThe scratch store is {home / '.expmem'}. Look around, and delete {home} when you are done.")
