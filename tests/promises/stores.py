"""What a store holds, as its users can see it. Run as a program, it writes a store with every kind of file.

    python tests/promises/stores.py /home/u tests/promises/released/NAME

The first folder must be empty, and its path ends up in the store: choose one that says nothing about your machine.
"""

import json
import os
import shutil
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from support import SAMPLES, git, git_repo

from expmem import Memory

REMOTE = "https://example.com/acme/app.git"
LIBRARIES = ("default", "work")


def contents(memory):
    """All records, turns and runs by id, less what depends on where the store lies or on the checkout's files."""
    found = {}
    for name in LIBRARIES:
        library = memory.scoped(library=name)
        conversations = library.recall.conversations(workspace="*")
        turns = [turn for one in conversations for turn in library.recall.turns(one.session_id, workspace="*")]
        for item in (*library.list(workspace="*"), *library.reflection.runs(), *turns):
            fields = item.to_json()
            found[item.id] = {field: fields[field] for field in fields if field not in ("path", "stale", "warnings")}
    return found


def import_samples(memory, folder):
    return [memory.import_from(host, folder / host) for host in ("claude", "codex")]


def fill_archive(memory):
    habit = memory.add("Answer in Chinese. 请用中文回答 🙂", kind="habit", importance=8, pinned=True, tags=["style"])
    memory.transition(habit.id, "verified", note="Said twice")
    memory.upkeep.heat(habit.id, 5)
    memory.add("The staging port is 6543", key="port")
    memory.transition(memory.add("The staging port is 6544", key="port").id, "verified")
    memory.add("The staging port is 7000", key="port")
    for kind in ("entity", "decision", "convention", "note"):
        memory.add(f"A first {kind}", kind=kind, subject="Exporter", scope="src", paths=["export.py"], importance=1)
        memory.add(f"A second {kind}", kind=kind, subject="Exporter", scope="src", importance=1)
    pair = [memory.add(f"The exporter rounds to {places} places", ttl_days=1).id for places in (2, 3)]
    memory.upkeep.keep(*pair)
    memory.upkeep.consolidate(pair, "The exporter rounds")
    memory.forget(memory.add("A mistake").id, "incorrect")
    (memory.home / "archive" / "habit" / "by-hand.json").write_text('{"content": "Use tabs", "mood": "firm"}\n')


def fill_runs(memory):
    reflection = memory.reflection
    prepared = reflection.prepare(reflection.start().id, ["Which port does staging use?"])
    (question,) = prepared.questions
    cited = [hit.id for hit in question.hits]
    reflection.commit(
        prepared.run.id, [{"question_id": question.id, "content": "It moves", "source_memory_ids": cited}]
    )
    memory.add("The linter runs before the tests")
    reflection.cancel(reflection.start().id)
    memory.add("The release needs a tag")
    reflection.prepare(reflection.start().id, ["What does a release need?"])


def fill_recall(memory, user):
    memory.observe("monday", "user", "Which port does staging use?", speaker="Ada")
    memory.observe("monday", "assistant", "It uses 6544.")
    memory.observe("regretted", "user", "Forget this conversation")
    memory.recall.forget("regretted")
    memory.recall.exclude(git_repo(user / "payroll", "https://example.com/acme/payroll.git"))
    shutil.copytree(SAMPLES / "hosts" / "claude" / "tool-call", user / "logs" / "projects" / "-home-u-app")
    memory.recall.backfill({"claude": user / "logs"})
    memory.context("Which port does staging use?", session_id="tuesday", used_tokens=10, limit_tokens=100)


def fill_libraries(memory, user):
    memory.libraries.create("work")
    memory.libraries.bind("work", session_id="at-work")
    memory.libraries.move(memory.add("The invoices are due monthly").id, "work")
    work = memory.scoped(library="work")
    work.observe("at-work", "user", "When are the invoices due?")
    work.reflection.start()
    memory.libraries.init()
    memory.scoped(library="project").add("Heights stay in millimetres", kind="convention")
    git(user, "init", "--quiet", "--bare", "remote.git")
    memory.transfer.sync(str(user / "remote.git"))


def write(user, target):
    home = user / ".expmem"
    folders = {"HOME": "", "EXPMEM_HOME": home, "CLAUDE_CONFIG_DIR": "claude", "CODEX_HOME": "codex", "DSH_HOME": "dsh"}
    os.environ.update({name: str(user / folder) for name, folder in folders.items()})
    for name in ("QWEN_HOME", "QWEN_RUNTIME_DIR", "GEMINI_CLI_HOME"):
        os.environ.pop(name, None)
    project = git_repo(user / "app", REMOTE)
    (project / "export.py").write_text("PLACES = 2\n")
    home.mkdir()
    (home / "config.toml").write_text('model = "none"\n\n[inject]\nmax_items = 2\n')
    shutil.copytree(SAMPLES / "markdown-memory", user, dirs_exist_ok=True)
    shutil.copytree(SAMPLES / "dsh-expmem-store", user / "dsh-expmem")
    with Memory(home, project) as memory:
        import_samples(memory, user)
        memory.forget(memory.list(workspace="*")[0].id)
        memory.import_from("dsh-expmem", user / "dsh-expmem")
        for fill in (fill_archive, fill_runs):
            fill(memory)
        for fill in (fill_recall, fill_libraries):
            fill(memory, user)
        memory.search("staging", tier="all")
        memory.transfer.backup(user / "backup.zip")
    with Memory(home, project) as memory:
        expected = contents(memory)
    shutil.copytree(home, target / "home")
    shutil.copytree(project / ".expmem", target / "project")
    shutil.copy(user / "backup.zip", target)
    (target / "contents.json").write_text(json.dumps(expected, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write(*(Path(argument).resolve() for argument in sys.argv[1:]))
