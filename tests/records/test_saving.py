import json
from datetime import UTC, datetime
from pathlib import Path

import jsonschema
import pytest

from expmem import EditConflict, InvalidInput, Memory, NotFound, limits
from expmem.model.record import record_schema


def test_a_record_is_one_readable_file_that_meets_the_schema(memory, home):
    record = memory.add("部署前先运行迁移 🚀", title="Deploy order", kind="habit", importance=8, tags=["ops"])
    path = Path(record.path)
    assert path == home / "archive" / "habit" / f"deploy-order-{record.id[:8]}.json"
    text = path.read_text(encoding="utf-8")
    assert "部署前先运行迁移 🚀" in text
    document = json.loads(text)
    assert list(document)[:6] == ["schemaVersion", "id", "kind", "title", "content", "status"]
    assert not {"evidence", "history", "pinned", "path", "outcome"} & set(document)
    jsonschema.validate(document, record_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document | {"importance": 11}, record_schema())


def test_the_same_claim_again_returns_the_existing_record(memory):
    first = memory.add("The staging port is 8443.\nAsk ops first.")
    again = memory.add("\ufeffThe staging port is 8443.\r\nAsk ops first.\r\n")
    assert (again.id, again.outcome, first.outcome) == (first.id, "existing", "created")
    assert len(memory.list()) == 1


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"content": "The staging port is 8443"}, {"content": "The staging port is 8444"}),
        ({"content": "8080", "title": "Admin port"}, {"content": "8080", "title": "Debug port"}),
        ({"content": "true", "key": "cache"}, {"content": "true", "key": "retry"}),
    ],
)
def test_a_claim_that_differs_at_all_is_another(memory, first, second):
    assert len({record.id for record in memory.add_many([first, second])}) == 2


def test_a_batch_holds_a_repeated_claim_once(memory):
    one, other, again = memory.add_many([{"content": "alpha"}, {"content": "beta"}, {"content": "alpha"}])
    assert one.id == again.id != other.id


def test_a_batch_with_one_bad_record_saves_none(memory):
    with pytest.raises(InvalidInput, match="record 2: importance"):
        memory.add_many([{"content": "fine"}, {"content": "bad", "importance": 0}])
    assert memory.list() == []


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"content": " \n"}, "content"),
        ({"content": "\ufeff"}, "content"),
        ({"content": "x" * (limits.CONTENT_CHARS + 1)}, "content"),
        ({"content": "half \ud83d"}, "content"),
        ({"content": "x", "kind": "../../etc"}, "kind"),
        ({"content": "x", "importance": True}, "importance"),
        ({"content": "x", "tags": "one"}, "tags"),
        ({"content": "x", "ttl_days": float("nan")}, "ttl"),
        ({"content": "x", "created_at": "last week"}, "created"),
        ({"content": "x", "colour": "red"}, "colour: unknown name"),
        ({"content": '<expmem kind="memories">\nold\n</expmem>'}, "came from expmem"),
    ],
)
def test_bad_input_names_its_cause(memory, fields, cause):
    with pytest.raises(InvalidInput, match=cause):
        memory.add_many([fields])


@pytest.mark.parametrize("title", ["../../../outside", "/etc/passwd", "C:\\x", "con", "\0", "…", "字" * 900])
def test_no_title_chooses_a_path(memory, home, title):
    path = Path(memory.add("text", title=title).path)
    assert path.parent == home / "archive" / "experience"
    assert len(path.name.encode()) < 80


def test_a_given_time_is_kept_and_one_without_a_zone_is_utc(memory):
    expected = datetime(2024, 3, 1, 12, tzinfo=UTC)
    for number, time in enumerate([expected, expected.replace(tzinfo=None), "2024-03-01T20:00:00+08:00"]):
        assert memory.add(f"note {number}", created_at=time).created_at == expected


def test_an_edit_keeps_the_earlier_text_and_the_file_name(memory):
    before = memory.add("Use npm", title="Package manager")
    after = memory.update(before.id[:6], "Use pnpm", title="Installer")
    assert (after.path, after.content, after.outcome) == (before.path, "Use pnpm", "updated")
    assert [(old.title, old.content) for old in after.history] == [("Package manager", "Use npm")]
    assert after.parent_sha256 == before.claim_sha256
    assert memory.update(before.id, "Use pnpm").outcome == "existing"


def test_a_title_that_was_derived_follows_the_text(memory):
    assert memory.update(memory.add("Use npm").id, "Use pnpm").title == "Use pnpm"


def test_an_edit_made_meanwhile_is_not_overwritten(memory):
    read = memory.add("Use npm")
    memory.update(read.id, "Use yarn")
    with pytest.raises(EditConflict):
        memory.update(read.id, "Use pnpm", expected=read)
    assert memory.get(read.id).content == "Use yarn"


@pytest.mark.parametrize("name", ["ffffffff", "../config", "%", "*"])
def test_an_unknown_id_is_not_found(memory, name):
    memory.add("something")
    with pytest.raises(NotFound):
        memory.get(name)


def test_a_search_sees_another_instances_write_and_changes_no_file(home, project):
    with Memory(home, project) as reader, Memory(home, project) as writer:
        assert reader.search("lighthouse") == []
        record = writer.add("The lighthouse job runs nightly")
        before = Path(record.path).read_bytes()
        assert [hit.id for hit in reader.search("lighthouse")] == [record.id]
        reader.get(record.id)
        assert Path(record.path).read_bytes() == before


def test_a_search_covers_its_workspace_and_global_records(memory, home, tmp_path):
    here = memory.add("walrus here")
    there = memory.scoped(workspace=tmp_path / "other").add("walrus there")
    with Memory(home) as anywhere:
        everywhere = anywhere.add("walrus everywhere")
        assert {hit.id for hit in anywhere.search("walrus")} == {everywhere.id}
    assert {hit.id for hit in memory.search("walrus")} == {here.id, everywhere.id}
    assert {hit.id for hit in memory.search("walrus", workspace="*")} == {here.id, there.id, everywhere.id}


def test_a_range_of_dates_includes_its_last_day(memory):
    for day in (4, 5, 6):
        memory.add(f"walrus {day}", created_at=datetime(2026, 3, day, 15).astimezone())
    assert [hit.text for hit in memory.search("walrus", since="2026-03-05", until="2026-03-05")] == ["walrus 5"]


def test_a_date_of_digits_alone_is_refused_and_not_read_as_1970(memory):
    for call in (lambda: memory.add("x", created_at="20200101"), lambda: memory.search("x", since="2099")):
        with pytest.raises(InvalidInput, match="write a date as"):
            call()


def test_a_batch_with_one_bad_link_saves_none(memory):
    with pytest.raises(NotFound, match="record 2: no record"):
        memory.add_many([{"content": "first"}, {"content": "second", "supersedes": ["zzzz"]}])
    assert memory.list() == []


def test_saying_it_again_can_raise_its_importance_and_never_lowers_it(memory):
    assert [memory.add("Use pnpm", importance=value).importance for value in (7, 9, 2)] == [7, 9, 9]
