"""What kind of turn a text is, whatever its subject.

A backfill asks this of every turn. So each pattern opens with a character that `re` can skip ahead to, or runs only
after a hint was found.
"""

from expmem.model.patterns import lazy_pattern
from expmem.retrieval.language.tokens import code_of, content_terms

_OPENING = 600  # characters that show what kind of turn it is
_MOST_SPECIFICS = 4
_TIME_HINTS = ("day", "tomorrow", "night", "ago", "recently", "week", "month", "year", "19", "20")
_ENGLISH_TIME = lazy_pattern(
    r"\b(?:yesterday|today|tomorrow|tonight|ago|recently|(?:last|next) night|weekend|weeks?|months?|years?"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|(?:19|20)\d\d)\b"
)
_CHINESE_HINTS = "天周月期年近"
_CHINESE_TIME = lazy_pattern("[今昨前明后]天|[上下本这]个?(?:周|月|星期)|[今去明]年|最近")
_NUMBER_OR_QUOTE = lazy_pattern(r"[\d\"`“《](?:(?<=\d)\d+)?")
# A capital inside a sentence that is not a person being addressed. A name of two words counts once.
_NAME = lazy_pattern(r" [A-Z](?<=[a-z] .)[a-zA-Z]++(?![,!]) ?")
_NARRATION_CHARS = 400
_ANNOUNCES = lazy_pattern("[Ll]et me |[Ll]et's |I'll |让我|我来|我先|接下来")
_REASONS = ("ecause", "nstead", " since ", "so that", "oot cause", "oot Cause", "因为", "原因", "而不是")
_DIAGNOSIS = lazy_pattern(r"he (?:issue|problem|bug|cause|fix|reason) (?:is|was)\b|ound (?:it|the)\b")


def traits(text: str, speaker: str | None, *, is_logged: bool = False) -> dict[str, float]:
    """Return the traits by which people's talk is ranked.

    A turn from a host's log is seldom ranked so, and is taken for an average one in the two that are slow to find.
    """
    name = content_terms(speaker) if speaker else []
    opening, ending = text[:_OPENING], text[-_OPENING:]
    specifics = _MOST_SPECIFICS // 2 if is_logged else len(_NUMBER_OR_QUOTE.findall(opening) + _NAME.findall(opening))
    return {
        "speaker": code_of(name[0]) if name else 0,
        "asks": "?" in ending or "？" in ending,
        "tells_time": not is_logged and _tells_time(opening.lower()),
        "specifics": min(specifics, _MOST_SPECIFICS),
    }


def narrates(reply: str) -> bool:
    """Say whether an agent's reply only announces its next step."""
    return len(reply) < _NARRATION_CHARS and (reply.rstrip().endswith((":", "：")) or bool(_ANNOUNCES.search(reply)))


def explains(text: str) -> bool:
    """Say whether a text gives a reason or a cause. The cues lack their first letter, which may be a capital."""
    return any(map(text[: 4 * _OPENING].__contains__, _REASONS)) or bool(_DIAGNOSIS.search(text, 0, _OPENING))


def _tells_time(text: str) -> bool:
    holds = text.__contains__
    if any(map(holds, _TIME_HINTS)) and _ENGLISH_TIME.search(text):
        return True
    return not text.isascii() and any(map(holds, _CHINESE_HINTS)) and bool(_CHINESE_TIME.search(text))
