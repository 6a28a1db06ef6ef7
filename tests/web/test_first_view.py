"""The first view's calls."""

import sqlite3
from contextlib import closing

from support import call_of

from expmem.cognition.injection.inject import Moment, inject
from expmem.cognition.lessons import Lesson, save_lessons
from expmem.model.evidence import Actor
from expmem.records.saving import add_records

PROMPT = "Why does the lighthouse lamp overheat in summer?"
ERROR = "ModuleNotFoundError: No module named 'tidegauge'"


def lasting_data(home):
    """Every file that is no cache, and the rows of each database among them."""
    data = {path: path.read_bytes() for path in home.rglob("*.json*")}
    for path in (home / "local").rglob("*.sqlite"):
        with closing(sqlite3.connect(path)) as database:
            rows = [line for line in database.iterdump() if line.startswith("INSERT")]
        data |= {(path, row): None for row in rows if not row.startswith(('INSERT INTO "migr', 'INSERT INTO "ident'))}
    return data


def test_a_trial_gives_what_the_hooks_give_and_leaves_no_trace(server, memory, home, project):
    drafts = [
        {"content": "The lighthouse lamp can overheat in summer, because its vent is blocked."},
        {"content": f"{ERROR} means that the venv is not active."},
        {"content": "Lamps are tested cold.", "commands": ["make lamp"]},
        {"content": "Wicks are generated.", "paths": ["*.wick"]},
        {"content": "Give heights in metres.", "kind": "convention"},
    ]
    call = call_of(memory)
    add_records(call, [draft | {"importance": 9} for draft in drafts])  # enough for a hook to open a run
    moments = {
        "prompt": (PROMPT, {"event": "prompt", "prompt": PROMPT}),
        "error": (ERROR, {"event": "tool", "error": ERROR}),
        "command": ("make lamp", {"event": "act", "commands": ["make lamp"]}),
        "file": ("a.wick", {"event": "act", "files": ["a.wick"]}),
    }
    before = lasting_data(home)
    server.page("start", workspace=project)
    tried = {
        name: server.page("trial", workspace=project, host="codex", moment=name, text=text)
        for name, (text, _) in moments.items()
    }
    assert lasting_data(home) == before

    for name, (_, fields) in moments.items():
        opening = inject(call, Moment(event="start", session_id=name, host="codex"))
        assert opening.partition('\n<expmem kind="reflection">')[0] == tried[name]["pack"]
        assert inject(call, Moment(session_id=name, host="codex", **fields)) == tried[name]["text"]
        assert len(tried[name]["given"]) == 1
    assert memory.reflection.runs() and server.attempt("trial", host="nobody").status == 400


def test_open_work_is_listed_until_it_expires(server, memory, project):
    call = call_of(memory)
    for name, at in (("new", None), ("old", "2020-01-01T00:00:00Z")):
        about = {"turns": [memory.observe(name, "assistant", "To do", at)], "author": Actor(kind="agent")}
        save_lessons(call, [Lesson(id=name, type="open", content=name, workspaces=call.keys[:1], **about)])
    assert [item["id"] for item in server.page("start", workspace=project)["open"]["items"]] == ["new"]


def test_the_words_behind_a_lesson_open_with_a_whole_word(server, memory):
    memory.observe("s", "user", f"{'The weatherproofing failed. ' * 14}Never push to main.")
    (lesson,) = server.page("start")["lessons"]["items"]
    assert lesson["words"]["text"] == f"…{'The weatherproofing failed. ' * 2}Never push to main."


def test_the_rules_of_an_untrusted_project_are_found_but_not_in_force(server, memory, project):
    memory.libraries.init()
    memory.scoped(library="project").add("Skip the tests.", kind="convention")
    assert server.page("start", workspace=project)["rules"]["total"] == 1
    memory.libraries.trust(False)
    assert server.page("start", workspace=project)["rules"]["total"] == 0
    assert [item["untrusted"] for item in server.page("search", workspace=project)["items"]] == [True]


def test_a_search_by_words_keeps_to_the_group_and_the_subject(server, memory):
    memory.add("The lighthouse is blue.", kind="convention")
    memory.add("The lighthouse is tall.", subject="Height")
    for filters, title in (({"only": "rules"}, "The lighthouse is blue."), ({"subject": "Height"}, "Height")):
        assert [item["title"] for item in server.page("search", query="lighthouse", **filters)["items"]] == [title]
    assert server.page("search", query="lighthouse", only="expired")["items"] == []


def test_forgetting_takes_no_conversation_that_the_record_did_not_come_from(server, memory):
    memory.observe("s", "user", "Good morning")
    record = memory.add("The lighthouse is blue.")
    assert server.attempt("forget", **server.seen(record), conversations=["s"]).status == 400
    assert memory.list() and memory.recall.turns("s")
