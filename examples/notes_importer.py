"""An importer for a folder of text files, in which each file is one note and its first line is the title.

Register it in your package's pyproject.toml, and `expmem import notes FOLDER` uses it:

    [project.entry-points."expmem.importers"]
    notes = "notes_importer"
"""

from pathlib import Path

from expmem import Draft, Scan, SourceFile


def default_folder() -> Path:
    return Path.home() / "notes"


def list_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.txt"))


def scan(folder: Path) -> Scan:
    try:
        list(folder.iterdir())
    except OSError:
        return Scan()  # the notes of a folder that cannot be listed have not been deleted
    files = [_read(path) for path in list_files(folder)]
    return Scan(folders=[folder], files=files, tags=("notes",), deletion_retracts=True)


def _read(path: Path) -> SourceFile:
    try:
        text = path.read_text(encoding="utf-8").strip()
    except (OSError, UnicodeError):
        return SourceFile(path, reason="it cannot be read as UTF-8 text", failed=True)
    if not text:
        return SourceFile(path, reason="it is empty")
    title, _, body = text.partition("\n")
    return SourceFile(path, [Draft(key=path.name, title=title, text=body.strip() or title)])
