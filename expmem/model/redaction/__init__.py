"""Takes credentials out of text, with the standard library only and in linear time.

`shapes` finds secrets by their own form, `places` by where they stand and `named` by what they are called.
`values` decides whether what they found is a secret.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from expmem.model.redaction import named, names, places, shapes
from expmem.model.redaction.finding import MARK, Secret, compiled

__all__ = ["MARK", "redact", "redact_json", "redaction_warnings"]

_SHORTEST_TEXT = 8
_MOST_PASSES = 8  # keeps the time linear; real text is clean after one
# Most strings of a record are these. Only the name of its field could make one a secret.
_ID_OR_TIME = r"(?:sha256:)?[0-9a-f-]++|[0-9T:.+Z-]++"
_COLOUR = r"(?:\x1b|\\(?:x1[bB]|u001[bB]|033|e))\[[0-9;]{0,40}[mK]"  # also as source code and JSON spell it


def redact(text: str) -> tuple[str, list[str]]:
    """The text without its credentials, and the kinds that were found."""
    kinds: list[str] = []
    # A mark changes what stands beside it, so look again: reading a record must not change it once more.
    for _ in range(_MOST_PASSES):
        if len(text) < _SHORTEST_TEXT or not (secrets := _find_through_colour(text)):
            break
        pieces, done = [], 0
        for start, end, kind in sorted(secrets, key=lambda secret: secret.start):
            if start >= done:
                pieces += [text[done:start], MARK]
                if kind not in kinds:
                    kinds.append(kind)
            done = max(done, end)
        text = "".join(pieces) + text[done:]
    return text, kinds


def _find(text: str) -> list[Secret]:
    lower = text.replace("İ", "I").lower()  # the one letter whose lower case is longer, which would shift positions
    return [*shapes.find(text), *places.find(text, lower), *named.find(text, lower)]


def _find_through_colour(text: str) -> list[Secret]:
    """Searches the text as a terminal shows it, and gives positions in the text as it is."""
    if "[" not in text or ("\x1b" not in text and "\\" not in text):
        return _find(text)
    colour = compiled(_COLOUR)
    cuts, removed = [], [0]
    for code in colour.finditer(text):
        cuts.append(code.start() - removed[-1])
        removed.append(removed[-1] + len(code[0]))
    if not cuts:
        return _find(text)
    # A colour code may be all that parts a key from the word before it.
    secrets = list(shapes.find(colour.sub(lambda code: " " * len(code[0]), text)))
    for start, end, kind in _find(colour.sub("", text)):
        secrets.append(Secret(start + removed[bisect_right(cuts, start)], end + removed[bisect_left(cuts, end)], kind))
    return secrets


def redact_json(data: Any) -> tuple[Any, list[str]]:
    """Redact every string in JSON data. A field's name counts as it would in the JSON's text."""
    found: list[str] = []

    def clean(value: Any, name: object = None) -> Any:
        if isinstance(value, str):
            if not compiled(_ID_OR_TIME).fullmatch(value):
                value, kinds = redact(value)
                found.extend(kinds)
            if isinstance(name, str) and _may_name_a_secret(name):
                opening = f'"{name}": "'
                pair, kinds = redact(f'{opening}{value}"')
                if kinds and pair.startswith(opening):
                    value = pair.removeprefix(opening).removesuffix('"')
                    found.extend(kinds)
        elif isinstance(value, dict):
            return {name: clean(item, name) for name, item in value.items()}
        elif isinstance(value, list | tuple):
            return [clean(item, name) for item in value]
        return value

    return clean(data), list(dict.fromkeys(found))


@lru_cache(maxsize=256)
def _may_name_a_secret(field: str) -> bool:
    # A record's `key` names a fact, and may look as random as it likes.
    return any(name.meaning is not names.Meaning.BARE_KEY for name in names.find(field, field.lower()))


def redaction_warnings(kinds: Iterable[str]) -> list[str]:
    return [f"redacted before saving: {kind}" for kind in kinds]
