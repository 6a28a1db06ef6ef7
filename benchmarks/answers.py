"""Stands in for a language model as `llm.command`, with answers that are kept in a folder.

ask     writes a request that has no answer to NNN.request.txt, and waits until a person or a model has written
        NNN.answer.json beside it. So requests come in time order, and whoever answers sees nothing else.
replay  never waits. It gives the saved lessons that cite the request's turns, however the request is now worded.
"""

import json
import shlex
import sys
import time
from pathlib import Path
from typing import Any

MODES = ("ask", "replay")


def settings(folder: Path, mode: str) -> dict[str, str]:
    """Return the environment that has expmem ask this program."""
    folder.mkdir(parents=True, exist_ok=True)
    return {
        "EXPMEM_LLM_COMMAND": shlex.join([sys.executable, "-S", __file__, mode, str(folder)]),
        "EXPMEM_LLM_TIMEOUT": "86400",
        "EXPMEM_LLM_MAX_CALLS": "100",
        "EXPMEM_LLM_MAX_TOKENS": "2000000",
    }


def data_in(request: str) -> Any:
    return json.loads(request[request.index('\n{\n  "records"') :])


def turns_in(request: str) -> list[str]:
    return [turn["id"] for conversation in data_in(request)["conversations"] for turn in conversation["turns"]]


def renamed(names: list[str], then: str, now: str) -> list[str]:
    """Return the ids that records have in this request. They depend on the project's folder, which is new each time."""
    texts = {record["id"]: record["text"] for record in data_in(then)["records"]}
    ids = {record["text"]: record["id"] for record in data_in(now)["records"]}
    return [ids.get(texts.get(name), name) for name in names]


def answer_file(request_file: Path) -> Path:
    return request_file.with_name(request_file.name.replace("request.txt", "answer.json"))


def ask(folder: Path, request: str) -> Any:
    asked, turns = sorted(folder.glob("*.request.txt")), turns_in(request)
    if not (path := next((path for path in asked if turns_in(path.read_text("utf-8")) == turns), None)):
        (path := folder / f"{len(asked) + 1:03}.request.txt").write_text(request, "utf-8")
    while not answer_file(path).exists():
        time.sleep(0.5)
    return json.loads(answer_file(path).read_text("utf-8"))


def replay(folder: Path, request: str) -> Any:
    turns, lessons, done = set(turns_in(request)), [], []
    for path in sorted(folder.glob("*.request.txt")):
        answer = answer_file(path)
        if not answer.exists() or turns.isdisjoint(read := turns_in(then := path.read_text("utf-8"))):
            continue
        saved = json.loads(answer.read_text("utf-8"))
        for lesson in saved["lessons"]:
            if cited := [turn for turn in lesson["turns"] if turn in turns]:
                lessons.append(
                    lesson | {"turns": cited, "replaces": renamed(lesson.get("replaces", []), then, request)}
                )
        if read[-1] in turns:
            done += renamed(saved.get("done", []), then, request)
    return {"lessons": lessons, "done": done}


if __name__ == "__main__":
    print(json.dumps((ask if sys.argv[1] == "ask" else replay)(Path(sys.argv[2]), sys.stdin.buffer.read().decode())))
