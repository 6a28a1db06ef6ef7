"""How records look on a terminal."""

from typing import TYPE_CHECKING

from expmem.cli import output
from expmem.model.text import one_line, shorten

if TYPE_CHECKING:
    from expmem.model.record import Record


def report(record: "Record", done: str, as_json: bool) -> None:
    """Print the answer of a command that changed a record."""
    if as_json:
        return output.print_json(record.to_json())
    output.say(f"{done} {record.short_id} ({record.status} {record.kind}): {one_line(record.title)}")
    if record.supersedes:
        output.say(f"It supersedes {' '.join(old[:8] for old in record.supersedes)}.")
    return output.warn(*record.warnings)


def remarks(record: "Record") -> str:
    from expmem.model.base import utc_now

    named = [*record.commands, *(anchor.path for anchor in record.anchors if record.guard or not anchor.sha256)]
    marks = {
        f"key {one_line(record.key or '')}": record.key,
        "global": not record.workspaces and record.library != "project",
        "pinned": record.pinned,
        "guard": record.guard,
        f"for {shorten(one_line(', '.join(named)), 60)}": named,
        "expired": record.is_expired(utc_now()),
        "stale": record.stale,
        "conflict": record.conflicts_with,
        "stopped": record.stopped_at,
        "source withdrawn": record.retracted_at,
        "project": record.library == "project",
    }
    found = [name for name, holds in marks.items() if holds]
    return f" [{', '.join(found)}]" if found else ""


def print_records(records: "list[Record]") -> None:
    output.print_table(
        ("Id", "Kind", "Status", "Date", "Title"),
        (
            (r.short_id, r.kind, r.status, r.created_at.astimezone().date(), one_line(r.title) + remarks(r))
            for r in records
        ),
    )


def print_record(record: "Record") -> None:
    output.say(f"{one_line(record.title)}{remarks(record)}\n\n{record.content}\n")
    verification, author = record.verification, record.authored_by
    status: str = record.status
    if status == "verified" and verification:
        status += f" by {verification.method}{', unchecked' if verification.unchecked else ''}"
    facts = {
        "id": record.id,
        "kind": record.kind,
        "status": status,
        "importance": record.importance,
        "workspace": ", ".join(record.workspaces) or ("this project" if record.library == "project" else "global"),
        "tags": ", ".join(record.tags),
        "key": record.key,
        "subject": record.subject,
        "scope": record.scope,
        "files": ", ".join(f"{a.path}{' (changed)' if a.path in record.stale else ''}" for a in record.anchors),
        "commands": ", ".join(record.commands),
        "author": "relayed for the user" if record.relayed else author and (author.id or author.kind),
        "updated": f"{record.updated_at.astimezone():%Y-%m-%d %H:%M}",
        "expires": record.expires_at and f"{record.expires_at.astimezone():%Y-%m-%d %H:%M}",
        "supersedes": " ".join(record.supersedes),
        "superseded by": record.superseded_by,
        "conflicts with": " ".join(record.conflicts_with),
        "drawn from": " ".join(record.source_ids),
        "evidence": ", ".join(
            item.turn_id or item.path or item.uri or item.session_id or item.kind for item in record.evidence
        ),
        "note": "; ".join((record.evidence_text or "").splitlines()),
        "file": record.path,
    }
    for name, value in facts.items():
        if value:
            output.say(f"{name:<15}{one_line(str(value))}")
    for old in reversed(record.history):
        output.say(f"\nEarlier, {old.updated_at.astimezone():%Y-%m-%d %H:%M}: {one_line(old.title)}\n{old.content}")
    output.warn(*record.warnings)
