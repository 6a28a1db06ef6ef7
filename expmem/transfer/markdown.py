"""Records as one Markdown page, for reading."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from expmem.core.call import Call
from expmem.core.store import Library
from expmem.model.record import Record
from expmem.model.text import one_line, printable
from expmem.records.reading import present


def as_markdown(call: Call, libraries: Sequence[Library]) -> str:
    return "\n\n".join(block for library in libraries for block in _library(call, library)) + "\n"


def _library(call: Call, library: Library) -> Iterator[str]:
    archive = library.archive
    archive.refresh()
    records = [present(call, library, record) for record in archive.views(archive.catalogue.select())]
    yield f"# Library: {_plain(library.name)}"
    for keys, group in groupby(sorted(records, key=lambda record: record.workspaces), lambda record: record.workspaces):
        yield f"## {_plain(', '.join(keys)) or ('This project' if library.is_project else 'Global')}"
        for record in group:
            yield f"### {_plain(record.title)}"
            yield _plain("; ".join(_facts(record)))
            yield _fenced(record.content)


def _facts(record: Record) -> Iterator[str]:
    unchecked = " (unchecked)" if record.verification and record.verification.unchecked else ""
    yield f"{record.status}{unchecked} {record.kind} {record.short_id}"
    yield f"importance {record.importance}{', pinned' if record.pinned else ''}"
    yield f"changed {record.updated_at:%Y-%m-%d}"
    labels = {
        "expires": record.expires_at and f"{record.expires_at:%Y-%m-%d}",
        "key": record.key,
        "subject": record.subject,
        "scope": record.scope,
        "tags": ", ".join(record.tags),
        "files": ", ".join(anchor.path for anchor in record.anchors),
        "superseded by": (record.superseded_by or "")[:8],
        "conflicts with": ", ".join(other[:8] for other in record.conflicts_with),
    }
    yield from (f"{label} {value}" for label, value in labels.items() if value)


def _plain(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&#~|$]", r"\\\g<0>", one_line(text))


def _fenced(text: str) -> str:
    """Put the text in a code fence, so that a viewer neither runs its HTML nor fetches its images."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{printable(text).rstrip()}\n{fence}"
