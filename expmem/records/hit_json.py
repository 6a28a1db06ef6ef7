"""Hits as JSON, the same for the command line, the page and the tools."""

from typing import Any

from expmem.model.search import Hit

_OF_A_RECORD = [
    "kind",
    "status",
    "importance",
    "tags",
    "workspaces",
    "key",
    "subject",
    "scope",
    "pinned",
    "commands",
    "guard",
    "expiresAt",
    "createdAt",
    "authoredBy",
    "supersedes",
    "supersededBy",
    "conflictsWith",
    "stale",
    "retractedAt",
    "stoppedAt",
    "library",
    "path",
    "warnings",
]
_OF_A_TURN = ["host", "sessionId", "role", "speaker", "workspaces"]


def hit_json(hit: Hit, exchange: dict[str, Any] | None = None) -> dict[str, Any]:
    source = hit.record or hit.turn
    fields = source.to_json() if source else {}
    return {
        "id": hit.id,
        "title": hit.title,
        "text": hit.text,
        "score": round(hit.score, 6),
        "scoreComponents": {name: round(value, 6) for name, value in hit.score_components.items()},
        "tier": "archive" if hit.record else "recall",
        "timestamp": fields.get("updatedAt" if hit.record else "at"),
        **({"excerpt": hit.excerpt} if hit.excerpt and hit.excerpt != hit.text else {}),
        **{name: fields[name] for name in (_OF_A_RECORD if hit.record else _OF_A_TURN) if name in fields},
        **({"exchange": exchange} if exchange else {}),
    }
