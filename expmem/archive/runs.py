"""The reflection runs of one library, one file each."""

import threading
from collections.abc import Sequence
from pathlib import Path

from expmem.archive.documents import Problem, dump_document, fault_code, read_document
from expmem.disk.files import scan_json, write_file
from expmem.errors import InvalidInput, NotFound
from expmem.model.redaction import redact_json
from expmem.model.run import Run


class Runs:
    """Reads and saves run files. Callers hold the Archive's lock while they save."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._guard = threading.Lock()
        self._files: dict[str, tuple[str, Run | Problem]] = {}

    def all(self) -> list[Run]:
        """Return every run, oldest first."""
        runs = {run.id: run for run in self._load().values() if isinstance(run, Run)}
        return sorted(runs.values(), key=lambda run: (run.created_at, run.id))

    def of_workspace(self, keys: Sequence[str]) -> list[Run]:
        """Return a workspace's runs, oldest first. With no keys, return the global ones."""
        return [run for run in self.all() if not set(run.workspaces).isdisjoint(keys) or not (run.workspaces or keys)]

    def open_in(self, keys: Sequence[str]) -> Run | None:
        return next((run for run in self.of_workspace(keys) if run.is_open), None)

    def problems(self) -> list[Problem]:
        return [problem for problem in self._load().values() if isinstance(problem, Problem)]

    def get(self, prefix: str) -> Run:
        found = [run for run in self.all() if prefix and run.id.startswith(prefix)]
        if len(found) > 1:
            raise InvalidInput(f"{prefix} is the start of {len(found)} run ids: give more of it")
        if found:
            return found[0]
        for path, problem in self._load().items():
            if prefix and path.startswith(prefix) and isinstance(problem, Problem):
                raise InvalidInput(str(problem))
        raise NotFound(f"no reflection run {prefix[:80]!r}")

    def exists(self, run_id: str) -> bool:
        """Say whether the run has a file. A broken or newer one counts, since it must not be written over."""
        return (self.folder / f"{run_id}.json").exists() or any(run.id == run_id for run in self.all())

    def save(self, run: Run) -> Run:
        clean = Run.parse(redact_json(run.to_json())[0])
        paths = [path for path, known in self._load().items() if isinstance(known, Run) and known.id == run.id]
        for path in paths or [f"{clean.id}.json"]:
            write_file(self.folder / path, dump_document(clean))
            with self._guard:
                self._files.pop(path, None)
        return clean

    def _load(self) -> dict[str, Run | Problem]:
        with self._guard:
            known = self._files
            self._files = {
                path: known[path] if path in known and known[path][0] == stamp else (stamp, self._read(path))
                for path, stamp in sorted(scan_json(self.folder).items())
            }
            return {path: run for path, (_, run) in self._files.items()}

    def _read(self, path: str) -> Run | Problem:
        try:
            return Run.parse(read_document(self.folder / path))
        except (InvalidInput, OSError) as error:
            return Problem(str(self.folder / path), fault_code(error), str(error))
