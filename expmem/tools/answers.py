"""What tools say about records, hits and runs: dsh-expmem's field names, less what a model has no use for."""

from expmem.model.record import Record
from expmem.model.run import Run
from expmem.model.search import Hit
from expmem.model.text import shorten
from expmem.model.turn import Turn
from expmem.records.hit_json import hit_json
from expmem.tools.tool import Json

PREVIEW_CHARS = 1_000
_MOST_WARNINGS = 5
_MOST_EVIDENCE = 10
_MOST_INSIGHTS = 20
_NO_USE = (
    "schemaVersion",
    "path",
    "history",
    "parentSha256",
    "keywords",
    "keptPairs",
    "lastAccessedAt",
    "excerpt",
    "tier",
)


def record_answer(record: Record, chars: int = PREVIEW_CHARS) -> Json:
    answer = _useful({"tags": [], "evidence": [], **record.to_json()})
    return answer | {"content": shorten(record.content, chars), "evidence": answer["evidence"][-_MOST_EVIDENCE:]}


def hit_answer(hit: Hit) -> Json:
    answer = _useful(hit_json(hit))
    answer.pop("createdAt", None)
    text = hit.text if len(hit.text) <= PREVIEW_CHARS else f"{(hit.excerpt or hit.text)[:PREVIEW_CHARS]}..."
    factors = {name: round(hit.score_components.get(name, 0), 2) for name in ("relevance", "importance", "recency")}
    return answer | {"text": text, "score": round(hit.score, 3), "scoreComponents": factors}


def turn_answer(turn: Turn, chars: int) -> Json:
    return _useful(turn.to_json()) | {"text": shorten(turn.text, chars)}


def run_answer(run: Run) -> Json:
    """Describe a run, with counts in place of its lists of sources, which grow with the store."""
    return {
        "id": run.id,
        "status": run.status,
        "trigger": run.trigger,
        "totalImportance": run.total_importance,
        "sourceCount": len(run.source_memories),
        "insightMemoryIds": run.insight_memory_ids[-_MOST_INSIGHTS:],
    }


def few(warnings: list[str]) -> list[str]:
    more = len(warnings) - _MOST_WARNINGS
    rest = [f"and {more} more: see `expmem doctor`"] if more > 0 else []
    return [shorten(warning, 300) for warning in warnings[:_MOST_WARNINGS]] + rest


def _useful(fields: Json) -> Json:
    answer = {name: value for name, value in fields.items() if name not in _NO_USE}
    if keys := answer.pop("workspaces", None):
        answer["workspace"] = keys[0].removeprefix("path:")
    if answer.get("library") == "default":
        del answer["library"]
    return answer
