"""The store's part of `expmem doctor`: it compares files and cache, and tries a real write and search."""

import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path

from expmem.core.call import Call
from expmem.core.store import Library, Store
from expmem.disk.files import remove_file, write_file
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import ExpmemError
from expmem.model.text import count
from expmem.records import saving, searching
from expmem.upkeep import relinking

Check = tuple[str, bool, str]  # name, whether it is well, detail
_NO_WHEEL = (
    "Search is by words alone: onnxruntime is not installed. It has no build for macOS before 13, nor for Python 3.14 "
    'on an Intel Mac or macOS 13. Use Python 3.13 there, or set model = "none" to end the warnings.'
)


@dataclass(frozen=True)
class Checkup:
    checks: list[Check]
    last_write: datetime | None
    last_injection: datetime | None
    warnings: list[str]


@retry_on_damaged_cache
def check_store(call: Call, progress: Callable[[int, int], None]) -> Checkup:
    store = call.store
    libraries = list(dict.fromkeys([*store.libraries(), *call.libraries()]))
    checks = [_writable(call), _model(store), _round_trip(store)]
    warnings: list[str] = []
    for library in libraries:
        detail, problems = _library(library, progress)
        checks.append((f"library {library.name}", not problems, detail))
        warnings += problems
    checks += [("bindings", False, warning) for warning in store.bindings.warnings()]
    gone = len(relinking.unreachable_workspaces(call))
    elsewhere = f"; {gone} not found on this machine: see `expmem relink`" if gone else ""
    checks.append(("workspace", True, f"{call.keys[0] if call.keys else 'global'}{elsewhere}"))
    written = max(library.archive.catalogue.last_write() or 0 for library in libraries)
    return Checkup(checks, _time(written), _time(store.conversation_states.last_injection()), warnings)


def _time(seconds: float | None) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None


def _writable(call: Call) -> Check:
    library = call.personal
    probe = library.paths.root / ".doctor"
    try:
        with library.archive.lock.held():
            write_file(probe, b"\n")
            remove_file(probe)
    except ExpmemError as error:
        return "store", False, str(error)
    return "store", True, f"{call.store.home} can be locked and written"


def _model(store: Store) -> Check:
    embedder = store.embedder
    if embedder.enabled and not find_spec("onnxruntime"):
        if sys.platform == "darwin":  # the only system on which pyproject.toml may leave it out
            return "model", True, _NO_WHEEL
        return "model", False, "Search is by words alone: onnxruntime is not installed. Run `pip install onnxruntime`."
    embedder.fetch()
    return "model", embedder.ready() or not embedder.enabled, embedder.problem or embedder.model


def _round_trip(store: Store) -> Check:
    """Save and find a record in a scratch store, so that the user's gets no record and no tombstone."""
    with tempfile.TemporaryDirectory(prefix="expmem-doctor-", ignore_cleanup_errors=True) as folder:
        trial = Call(Store(Path(folder), store.log_readers, watch=False, embedder=store.embedder))
        try:
            (record,) = saving.add_records(trial, [{"content": "The doctor called about a lighthouse."}])
            found = record.id in [hit.id for hit in searching.search(trial, query="lighthouse").hits]
        except ExpmemError as error:
            return "round trip", False, str(error)
        finally:
            trial.store.close()
    return "round trip", found, f"a record was saved and {'found' if found else 'not found'} again"


def _library(library: Library, progress: Callable[[int, int], None]) -> tuple[str, list[str]]:
    library.archive.catalogue.database.discard_if_damaged()
    library.archive.refresh(scan=True)
    problems = [str(problem) for problem in (*library.archive.problems(), *library.runs.problems())]
    if not library.is_project:
        library.recall.refresh(force=True)
        problems += library.recall.warnings()
    library.index.catch_up()
    library.index.embed_pending("archive", progress=progress)
    parts = [count(library.archive.catalogue.count(), "record")]
    if waiting := library.index.pending():
        parts.append(f"vectors still to come: {waiting:,}")
    if problems:
        parts.append(f"{count(len(problems), 'file')} to mend")
    return ", ".join(parts), problems
