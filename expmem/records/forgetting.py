"""Forgets records: a tombstone first, then every copy of the text. A forgetting that was cut off can be repeated."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from expmem.archive.record_filter import RecordFilter
from expmem.core.call import Call
from expmem.core.sent import erase_forgotten
from expmem.core.store import Library
from expmem.disk.retry import retry_on_damaged_cache
from expmem.disk.sync_scratch import remove_sync_leftovers
from expmem.errors import InvalidInput, NotFound
from expmem.model.merging import FORGOTTEN
from expmem.model.record import ReasonCode, Record, RecordFile, Tombstone
from expmem.model.run import Run
from expmem.records.authority import check_not_guarded
from expmem.records.local_exceptions import is_exception
from expmem.records.reading import locate


@dataclass(frozen=True)
class Forgetting:
    """What forgetting one record will do."""

    library: Library
    id: str
    record: Record | None  # None once it has its tombstone
    files: list[Path]
    cited_by: list[str]  # these stay, and may repeat it in their own words


@retry_on_damaged_cache
def plan_forgetting(call: Call, prefix: str, kind: str | None = None) -> Forgetting:
    library, record_id = locate(call, prefix, forgotten=True)
    archive = library.archive
    record = archive.view(record_id)
    if record and kind not in (None, record.kind):
        raise InvalidInput(f"record {record.short_id} is of the kind {record.kind}, not {kind}")
    if record:
        check_not_guarded(call, record)
    if record and call.by_tool and record.status != "candidate":
        raise InvalidInput(
            f"record {record.short_id} is {record.status}: only the user can forget it, with `expmem forget`"
        )
    files = [library.paths.archive / row["path"] for row in archive.catalogue.files_of(record_id)]
    return Forgetting(library, record_id, record, files, archive.catalogue.linking_to(record_id, "source"))


def ids_on_subject(call: Call, subject: str, kind: str | None = None) -> list[str]:
    """Return this workspace's records on a subject. Global ones count only where there is no workspace."""
    wanted = RecordFilter(subject=subject.strip(), kinds=[kind] if kind else None)
    ids = [
        record_id
        for library in call.libraries()
        for record_id in library.archive.catalogue.ids(wanted._replace(belonging_to=call.keys_in(library)))
    ]
    if not ids:
        raise NotFound(f"no record in this workspace has the subject {subject[:80]!r}")
    return ids


@retry_on_damaged_cache
def forget_record(call: Call, prefix: str, reason: ReasonCode = "user-request", kind: str | None = None) -> Tombstone:
    library, record_id = locate(call, prefix, forgotten=True)
    with library.archive.writing():
        plan_forgetting(call, record_id, kind)  # under the lock: it may have been verified a moment ago
        (tombstone,) = erase_from_files(call, library, [record_id], reason)
    erase_from_caches(call, library)
    return tombstone


@retry_on_damaged_cache
def forget_records(call: Call, library: Library, ids: Sequence[str], reason: ReasonCode) -> list[Tombstone]:
    """Forget many records, rebuilding the indexes once. Ids that already have a tombstone are finished off."""
    tombstones = erase_from_files(call, library, ids, reason)
    erase_from_caches(call, library)
    return tombstones


def erase_from_files(call: Call, library: Library, ids: Sequence[str], reason: ReasonCode) -> list[Tombstone]:
    """Take the text out of the library's own files. `erase_from_caches` must follow."""
    archive = library.archive
    now = call.now
    tombstones = []
    with archive.writing():
        for record_id in ids:
            record = archive.read(record_id)
            tombstone = archive.tombstone(record_id)
            if not tombstone:
                fields = {"id": record_id, "kind": record and record.kind, "deletedAt": now, "reasonCode": reason}
                tombstone = Tombstone.parse(fields)
                if record:
                    _settle_replaced(call, library, record)
                archive.write_tombstone(tombstone)
            tombstones.append(tombstone)
        _clear_questions(library, set(ids))
        for record_id in ids:
            archive.remove_files(record_id)
        archive.remove_debris()
    return tombstones


def _settle_replaced(call: Call, library: Library, record: RecordFile) -> None:
    """Keep what the record replaced from coming back with its file gone. Only an exception ends with it."""
    archive, now = library.archive, call.now
    excepted = []
    for target in record.supersedes:
        old = archive.read(target)
        if old and not is_exception(library, record, library, old):
            archive.retire(target, now)
        else:
            archive.write_status(target, now)
            excepted.append(target)
    heirs = map(archive.read, archive.catalogue.linking_to(record.id, "supersedes") if excepted else ())
    archive.save(
        [
            heir.revised(now, supersedes=list(dict.fromkeys([*heir.supersedes, *excepted])))
            for heir in heirs
            if heir and heir.workspaces == record.workspaces
        ]
    )


def erase_from_caches(call: Call, library: Library) -> None:
    """Take forgotten text out of the caches. That is slow, so it is done outside the write lock."""
    remove_sync_leftovers(call.store.home)
    library.index.purge()
    erase_forgotten(call.store, library)
    library.archive.catalogue.database.scrub()


def _clear_questions(library: Library, ids: Collection[str]) -> None:
    """Erase the reflection questions that found these records, since they were asked about their text."""
    archive = library.archive
    asking = {insight for record_id in ids for insight in archive.catalogue.linking_to(record_id, "source")}
    runs = []
    for run in library.runs.all():
        tainted = {
            question.id
            for question in run.questions
            if run.insight_id(question.id) in ids or any(found in ids for found in question.retrieved_memory_ids)
        }
        asking.update(run.insight_id(question_id) for question_id in tainted)
        if (cleared := _without(run, ids, tainted)) != run:
            runs.append(cleared)
    insights: list[RecordFile] = []
    for insight in map(archive.read, asking):
        if insight and insight.reflection and insight.reflection.question != FORGOTTEN:
            insights.append(insight.changed(reflection=insight.reflection.changed(question=FORGOTTEN)))
    archive.save(insights)  # before the runs, which say where to look if this is repeated
    for run in runs:
        library.runs.save(run)


def _without(run: Run, ids: Collection[str], tainted: set[str]) -> Run:
    def kept(record_ids: list[str]) -> list[str]:
        return [record_id for record_id in record_ids if record_id not in ids]

    # dsh-expmem gave its insights random ids, so any question of the run may be a forgotten one's.
    unplaced = set(run.insight_memory_ids).intersection(ids) - {
        run.insight_id(question.id) for question in run.questions
    }
    sources = [source for source in run.source_memories if source.memory_id not in ids]
    return run.changed(
        source_memories=sources,
        total_importance=sum(source.importance for source in sources),
        insight_memory_ids=kept(run.insight_memory_ids),
        consumed_source_memory_ids=kept(run.consumed_source_memory_ids),
        questions=[
            question.changed(text=FORGOTTEN, retrieved_memory_ids=kept(question.retrieved_memory_ids))
            if unplaced or question.id in tainted
            else question
            for question in run.questions
        ],
    )
