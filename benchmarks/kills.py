"""Kills processes at random moments while they share a store, and checks that nothing acknowledged was lost.

    python benchmarks/kills.py --kills 1000

Each worker notes an operation in a journal before it starts and after it returns. When a round's last worker is dead,
the store is compared with the journals. The exit code is 1 if anything differs. Needs a system with fork.
"""

import argparse
import gc
import json
import multiprocessing
import os
import random
import shutil
import signal
import sys
import tempfile
import traceback
from collections import Counter
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path

from expmem import Memory, limits
from expmem.errors import EditConflict, InvalidInput

# More than wait in the word index's tail, so that tantivy's files are written too.
BALLAST = 270
ROUND_KILLS = 50
LONGEST_LIFE = 0.2  # CPU seconds
QUESTION = "What is known about the harbour?"
# What a worker is told when another was quicker at the same reflection run.
LOST_RACES = ("nothing to reflect on", "start another", "is gone", "was not retrieved", "this very insight")


class Worker:
    """Each text holds a word of its own, by which the journal, a search and a look at the files all know it."""

    def __init__(self, folder, name):
        self.folder, self.random = folder, random.Random(name)
        self.memory = Memory(folder / "home")
        self.journal = (folder / "journals" / name).open("a", buffering=1)
        self.records, self.conversations = {}, []

    def step(self):
        choices = [self.add, self.observe, self.import_file, self.edit_shared, self.search, self.reflect]
        choices += [self.edit, self.supersede, self.forget] * 2 if self.records else [self.add] * 4
        choices += [self.forget_conversation] if self.conversations else []
        self.random.choice(choices)()

    def begin(self, operation, **fields):
        self.note(operation=operation, **fields)

    def done(self, **fields):
        self.note(done=True, **fields)

    def note(self, **fields):
        self.journal.write(json.dumps(fields) + "\n")

    def new_word(self):
        return "zq" + "".join(self.random.choices("bcdfghjklmnpqrtvwxz", k=14))

    def own_record(self):
        return self.records.popitem()

    def add(self):
        self.begin("add", word=(word := self.new_word()))
        self.records[self.memory.add(f"harbour {word}").id] = [word]
        self.done()

    def edit(self):
        record_id, words = self.own_record()
        self.begin("edit", word=(word := self.new_word()), old=words[-1])
        self.memory.update(record_id, f"harbour {word}")
        self.done()
        self.records[record_id] = [*words, word]

    def edit_shared(self):
        """All workers edit one record, whose history must end up with every text."""
        self.begin("edit_shared", word=(word := self.new_word()))
        while True:
            with suppress(EditConflict):
                current = self.memory.lookup("shared").current
                self.memory.update(current.id, word, expected=current)
                return self.done()

    def supersede(self):
        record_id, words = self.own_record()
        self.begin("supersede", word=(word := self.new_word()), old=words[-1])
        self.records[self.memory.add(f"harbour {word}", supersedes=[record_id]).id] = [word]
        self.done()

    def forget(self):
        record_id, words = self.own_record()
        self.begin("forget", id=record_id, words=words)
        self.memory.forget(record_id)
        self.done()

    def import_file(self):
        word = self.new_word()
        self.begin("import_file", word=word)
        (draft := self.folder / word).write_text(f"---\nname: Note {word}\ntype: project\n---\nharbour {word}\n")
        draft.replace(self.folder / "claude" / "projects" / "-app" / "memory" / f"{os.urandom(8).hex()}.md")
        self.memory.import_from("claude", self.folder / "claude")
        self.done()
        (hit,) = (hit for hit in self.memory.search(word, workspace="*") if word in hit.text)
        if self.random.random() < 0.5:  # its file stays, and no later import may bring it back
            self.records[hit.id] = [word]
            self.forget()

    def observe(self):
        self.begin("observe", word=(word := self.new_word()), session=(session := self.new_word()))
        self.memory.observe(session, "user", f"we spoke of {word}")
        self.done()
        self.conversations.append((session, word))

    def forget_conversation(self):
        session, word = self.conversations.pop()
        self.begin("forget_conversation", session=session, words=[word])
        self.memory.recall.forget(session)
        self.done()

    def search(self):
        self.begin("search")
        for word in [*(words[-1] for words in self.records.values()), *(word for _, word in self.conversations)]:
            assert any(word in hit.text for hit in self.memory.search(word, tier="all")), f"no search finds {word}"
        assert not (broken := faults_among(self.memory.search("harbour").warnings)), broken
        for path in (self.folder / "home").glob("archive/experience/*.json"):
            with suppress(FileNotFoundError):
                json.loads(path.read_bytes())
        self.done()

    def reflect(self):
        self.begin("reflect")
        reflection, answers = self.memory.reflection, []
        try:
            run = reflection.start()
            (question,) = reflection.prepare(run.id, [QUESTION]).questions
            if sources := [hit.id for hit in question.hits[:2]]:
                answers = [{"question_id": question.id, "content": f"Insight {run.id}", "source_memory_ids": sources}]
            insights = reflection.commit(run.id, answers).insights
        except InvalidInput as error:
            if not any(race in str(error) for race in LOST_RACES):
                raise
            return self.done()
        return self.done(run=run.id, insights=[insight.id for insight in insights])


def work(folder, name, steps):
    """Without `steps` it works until the kernel kills it, by a signal that has no handler and so acts like SIGKILL.

    The timer counts CPU time, so that a kill meets a worker at work and seldom one that waits for a lock.
    """
    worker = Worker(folder, name)
    if steps is None:
        signal.setitimer(signal.ITIMER_PROF, worker.random.uniform(0.001, LONGEST_LIFE))
    try:
        for _ in range(sys.maxsize if steps is None else steps):
            worker.step()
    except Exception:
        worker.note(error=traceback.format_exc())


def faults_among(warnings):
    """A forgetting that is under way or was cut off is named too, and is no fault."""
    return [warning for warning in warnings if ".json" in warning and "forgotten record" not in warning]


def read_journals(folder):
    operations, errors = [], []
    for path in (folder / "journals").iterdir():
        for entry in map(json.loads, path.read_text().split("\n")[:-1]):
            if "error" in entry:
                errors.append(entry["error"])
            elif "operation" in entry:
                operations.append(entry)
            else:
                operations[-1].update(entry)
    return operations, errors


def contents(memory):
    """Per word, where it stands: as a record of some status, in a record's history, or as a turn."""
    found = {}
    for record in memory.list(workspace="*"):
        texts = [(record.content, record.status), *((earlier.content, "history") for earlier in record.history)]
        for text, place in texts:
            found.setdefault(text.split()[-1], []).append(place)
    for conversation in memory.recall.conversations():
        for turn in memory.recall.turns(conversation.session_id):
            found.setdefault(turn.text.split()[-1], []).append("turn")
    return {word: sorted(places) for word, places in found.items()}


def traces(home, words):
    files = {path: path.name.encode() + path.read_bytes() for path in home.rglob("*") if path.is_file()}
    return [f"{word} is still in {path}" for word in words for path, data in files.items() if word.encode() in data]


def compare(memory, operations):
    """What differs from the journals."""
    found = contents(memory)
    doomed = {word for entry in operations for word in entry.get("words", ())}
    for entry in operations:
        operation, word, done = entry["operation"], entry.get("word"), entry.get("done")
        if word and word not in doomed:
            places = found.get(word, [])
            if len(places) > 1 or (done and not places):
                yield f"{entry} stands {len(places)} times"
            if places in (["candidate"], ["turn"]):
                hits = memory.search(word, tier="all", workspace="*")
                if not any(word in hit.text for hit in hits):
                    yield f"no search finds {entry}"
            if (old := entry.get("old")) and old not in doomed:
                expected = "candidate" if not places else "history" if operation == "edit" else "superseded"
                if found.get(old) != [expected]:
                    yield f"{entry} is half done: {found.get(old)}"
        if done and (back := [word for word in entry.get("words", ()) if word in found]):
            yield f"{back} returned after {entry}"
        run = entry.get("run") and memory.reflection.get(entry["run"])
        if run and (run.status, run.insight_memory_ids) != ("completed", entry["insights"]):
            yield f"{entry} differs from its run"
    yield from faults_among(memory.search("harbour", tier="all").warnings)


def check(folder, running):
    """The store as the kills left it; then with what was cut off repeated; then without its cache."""
    operations, faults = read_journals(folder)
    home = folder / "home"
    with Memory(home) as memory:
        faults += compare(memory, operations)
        if contents(running) != contents(memory):
            faults.append("a process that ran all along sees other contents than a new one")
        for entry in operations:
            if "words" in entry and not entry.get("done"):
                memory.forget(entry["id"]) if "id" in entry else memory.recall.forget(entry["session"])
                entry["repeated"] = True
        memory.import_from("claude", folder / "claude")
        faults += compare(memory, [{**entry, "done": True} if "repeated" in entry else entry for entry in operations])
        before = contents(memory)
    running.close()
    faults += traces(home, [word for entry in operations for word in entry.get("words", ())])
    shutil.rmtree(home / "cache")
    with Memory(home) as memory:
        if contents(memory) != before:
            faults.append("the cache held something else than the files")
    return operations, list(dict.fromkeys(faults))


def prepare(folder):
    for name in ("journals", "claude/projects/-app/memory"):
        (folder / name).mkdir(parents=True)
    with Memory(folder / "home") as memory:
        memory.add_many({"content": f"ballast {number}", "kind": "note"} for number in range(BALLAST))
        memory.add("start", key="shared")
        memory.search("ballast")


def warm_up(folder):
    """Load here what each of a thousand workers would otherwise load for itself."""
    shutil.copytree(folder, copy := folder.with_name("warm"))
    worker = Worker(copy, "warm")
    with worker.memory, worker.journal:
        for step in (worker.add, worker.observe, worker.import_file, worker.search, worker.reflect, worker.forget):
            step()
    gc.freeze()


def run_workers(folder, lives, workers):
    """In a process of its own, which has no store open: SQLite's connections must not cross a fork."""
    waiting, alive, codes = list(lives.items()), {}, []
    while waiting or alive:
        while waiting and len(alive) < workers:
            process = multiprocessing.get_context("fork").Process(target=work, args=(folder, *waiting.pop(0)))
            process.start()
            alive[process.sentinel] = process
        for process in map(alive.pop, wait(alive)):
            process.join()
            codes.append(process.exitcode)
    (folder / "exit-codes").write_text(json.dumps(codes))


def play_round(folder, lives, workers):
    """`lives` gives each worker's name and steps. Returns the operations, kills and faults."""
    parent = multiprocessing.get_context("fork").Process(target=run_workers, args=(folder, lives, workers))
    parent.start()
    running = Memory(folder / "home")
    running.search("ballast", tier="all")
    parent.join()
    codes = json.loads((folder / "exit-codes").read_text())
    operations, faults = check(folder, running)
    faults += [f"a worker ended with {code}" for code in codes if code not in (0, -signal.SIGPROF)]
    return operations, codes.count(-signal.SIGPROF), faults


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=1_000)
    parser.add_argument("--workers", type=int, default=8, help="processes at a time")
    parser.add_argument("--survivors", type=int, default=0, help="workers in each round that are not killed")
    parser.add_argument("--steps", type=int, default=12, help="operations of each survivor")
    parser.add_argument("--seed", type=int, default=1)
    asked = parser.parse_args()
    totals = {"kills": 0, "acknowledged": Counter(), "cutOff": Counter(), "faults": []}
    with tempfile.TemporaryDirectory(prefix="expmem-kills-") as scratch:
        for name in ("HOME", "USERPROFILE", "EXPMEM_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "DSH_HOME"):
            os.environ[name] = scratch
        for name in ("QWEN_HOME", "QWEN_RUNTIME_DIR", "GEMINI_CLI_HOME"):
            os.environ.pop(name, None)
        os.environ["EXPMEM_MODEL"] = "none"
        limits.LOCK_SECONDS = 300  # a busy machine is no fault
        prepare(start := Path(scratch, "start"))
        warm_up(start)
        for first in range(0, max(asked.kills, 1), ROUND_KILLS):
            lives = {f"{asked.seed}-{first}-survivor-{n}": asked.steps for n in range(asked.survivors)}
            lives |= {f"{asked.seed}-{n}": None for n in range(first, min(first + ROUND_KILLS, asked.kills))}
            folder = shutil.copytree(start, Path(scratch, str(first)))
            operations, kills, faults = play_round(folder, lives, asked.workers)
            totals["kills"] += kills
            totals["faults"] += faults
            for entry in operations:
                totals["acknowledged" if entry.get("done") else "cutOff"][entry["operation"]] += 1
            print(f"{totals['kills']} kills, {len(totals['faults'])} faults", *faults, sep="\n", file=sys.stderr)
            shutil.rmtree(folder)
    print(json.dumps(totals, indent=2))
    return 1 if totals["faults"] else 0


if __name__ == "__main__":
    sys.exit(main())
