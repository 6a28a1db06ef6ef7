from contextlib import closing

import pytest
from hook_driver import QUESTION

from expmem import Memory
from expmem.conversations.pressure import logged_fills
from expmem.hosts.open_store import open_store
from expmem.hosts.opencode.log_reader import OpenCodeReader
from expmem.hosts.registry import get_host
from expmem.recall.log_reader import Compaction, Header, ReaderState
from expmem.recall.work.exchanges import _work_in

DIALOGUE = [
    ("user", QUESTION),
    ("assistant", "It is 6543."),
    ("user", "No, we use pnpm in this repo, never npm."),
    ("assistant", "Understood."),
]


def read(log):
    return list(OpenCodeReader.read_whole(log, OpenCodeReader.read_header(log)))


def said(messages):
    return [(one.role, one.text) for one in messages if not isinstance(one, Compaction) and one.role != "tool"]


def read_part(role, part):
    reader = OpenCodeReader(None, Header("s", "/app", 1), ReaderState())
    return list(reader.read({"id": "m", "role": role, "parts": [{"id": "p", **part}]}))


def test_a_backfill_takes_the_dialogue_and_the_failures_without_our_text_and_follows_a_deletion(database, home):
    opencode = database("tools").write_all()
    with Memory(home, workspace="/home/u/app") as memory:
        first, second = memory.recall.backfill(), memory.recall.backfill()
        turns = memory.recall.turns(opencode.session)
        opencode.connection.executescript("DELETE FROM session; DELETE FROM message; DELETE FROM part")
        memory.recall.backfill()
        assert memory.recall.conversations() == []

    assert (first.logs, first.turns, second.turns) == (1, len(turns), 0)
    assert said(turns) == DIALOGUE
    assert any(turn.text.startswith("sh build.sh\nld: error") for turn in turns)
    assert not any("<expmem" in turn.text or "lzcompat" in turn.text for turn in turns)


def test_the_chart_and_the_index_of_work_read_the_database_too(database, home):
    compacted, edited = database("compaction").write_all(), database("tools").write_all()
    with Memory(home, workspace="/home/u/app") as memory:
        memory.recall.backfill()
    with closing((call := open_store(home, watch=False, fetch=False)).store):
        storage = call.personal.recall.storage
        first, again = (logged_fills(storage, compacted.session) for _ in range(2))
        work = _work_in(storage, storage.known.get(edited.session))

    assert [(fill.used, fill.compacted) for fill in first[5:8]] == [(169_680, False), (0, True), (33_600, False)]
    assert again == first
    assert [item.name for item in work if item.kind == "file"] == ["new.txt"]


def test_a_conversation_that_is_read_after_each_write_gives_the_same_messages(database):
    opencode, found, offset = database("tools"), {}, 0
    opencode.write("session", opencode.rows["session"][0])
    header, state = OpenCodeReader.read_header(opencode.log), ReaderState()

    def write_and_read(table, row):
        nonlocal offset
        opencode.write(table, row)
        reader, log = OpenCodeReader(opencode.log, header, state), OpenCodeReader.log_file(opencode.log, offset)
        for message in (message for event in log for message in reader.read(event)):
            found.setdefault(message.id, message)
        offset = log.offset

    for message in opencode.rows["message"]:
        write_and_read("message", message | {"data": message["data"] | {"time": {}}})
        for part in (part for part in opencode.rows["part"] if part["message_id"] == message["id"]):
            if message["data"]["role"] == "assistant":
                begun = {"text": "It", "time": {}, "state": {"status": "running"}}
                write_and_read("part", part | {"data": part["data"] | begun})
            write_and_read("part", part)
        write_and_read("message", message)

    assert list(found.values()) == read(opencode.log)
    assert offset == len(opencode.rows["message"])


def test_an_undo_breaks_the_seal(database):
    opencode = database("tools").write_all()
    log = OpenCodeReader.log_file(opencode.log)
    list(log)
    before = log.stamp(), log.seal()
    opencode.connection.execute("DELETE FROM message WHERE id = ?", (opencode.rows["message"][-1]["id"],))
    assert log.stamp() != before[0] and log.seal() != before[1]


def test_a_summary_is_a_compaction_and_no_turn(database):
    messages = read(database("compaction").write_all().log)
    assert sum(isinstance(message, Compaction) for message in messages) == 1
    assert [(role, text[:9]) for role, text in said(messages)] == [("user", "Build it."), ("assistant", "Done.")]


def test_a_subagent_is_found_and_its_task_is_not_the_users(database):
    opencode = database("subagent").write_all()
    (log,) = OpenCodeReader.subagent_logs(opencode.log)
    assert OpenCodeReader.read_header(log).parent == opencode.session
    assert said(read(log)) == [("assistant", "Three.")]


def test_a_fork_names_its_source_and_repeats_nothing(database):
    opencode = database("tools").write_all()
    (session,) = opencode.rows["session"]
    opencode.write("session", session | {"id": "fork", "time_created": session["time_updated"] + 1})
    first, part = opencode.rows["message"][0], opencode.rows["part"][0]
    opencode.write("message", first | {"id": "copy", "session_id": "fork"})
    opencode.write("part", part | {"id": "copied part", "message_id": "copy", "session_id": "fork"})

    assert OpenCodeReader.read_header(opencode.path / "fork").forked_from == opencode.session
    assert read(opencode.path / "fork") == []


@pytest.mark.parametrize(
    ("part", "words"),
    [
        ({"text": '"Quoted by the user."'}, ['"Quoted by the user."']),
        ({"text": "Called the Read tool", "synthetic": True}, []),
        ({"text": "A template about walruses", "metadata": {"expmemTyped": "walruses"}}, ["walruses"]),
        ({"text": "A template", "metadata": {"expmemTyped": ""}}, []),
        ({"text": "Create or update `AGENTS.md` for this repository.\n\nAlways..."}, []),
    ],
)
def test_only_typed_words_are_the_users(part, words):
    assert [message.text for message in read_part("user", {"type": "text", **part})] == words


def test_a_picked_option_is_the_models_and_a_typed_answer_the_users():
    questions = [{"question": "Which runner?", "options": [{"label": "pytest"}]}]
    state = {"status": "completed", "input": {"questions": questions}, "metadata": {"answers": [["pytest", "no tox"]]}}
    messages = read_part("assistant", {"type": "tool", "tool": "question", "state": state})
    assert said(messages) == [("assistant", "Which runner?\nThe user chose: pytest"), ("user", "no tox")]


@pytest.mark.parametrize("junk", [None, 7, "[", '{"role": [], "time": 1, "type": "tool", "state": "x"}', b"\xff"])
def test_a_row_that_makes_no_sense_costs_only_itself(database, junk):
    opencode = database("tools").write_all()
    opencode.write("message", opencode.rows["message"][1] | {"data": junk})
    opencode.write("part", opencode.rows["part"][-1] | {"data": junk})
    assert said(read(opencode.log)) == DIALOGUE


def test_a_damaged_database_is_a_warning_and_deletes_nothing(database, home):
    opencode = database("tools").write_all()
    opencode.connection.close()
    with Memory(home, workspace="/home/u/app") as memory:
        memory.recall.backfill()
        opencode.path.write_bytes(b"not a database" * 100)
        (warning,) = memory.recall.backfill().warnings
        assert said(memory.recall.turns(opencode.session)) == DIALOGUE
    assert "OpenCode's database cannot be read" in warning


def test_the_database_is_found_where_opencodes_variables_put_it(database, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "my data #1%"))
    monkeypatch.setenv("OPENCODE_DB", "other.sqlite")
    opencode, reader = database("tools").write_all(), get_host("opencode").log_reader()
    assert opencode.path == tmp_path / "my data #1%" / "opencode" / "other.sqlite"
    assert reader.find_logs(reader.default_folder()) == [opencode.log]
