"""Keeps a tool's answer short enough that no host cuts it."""

from bisect import bisect_right
from itertools import islice
from typing import Any

from expmem.model.escaped_size import escaped_size
from expmem.model.text import shorten
from expmem.tools.tool import Json

# The strictest host takes the middle out of an answer of more than 40,000 to 48,000 bytes.
ANSWER_BYTES = 36_000
# Ever harder cuts: the characters of each text, and the items of each list. Ids always stay whole.
_CUTS = ((4_000, 100), (1_000, 50), (300, 20), (100, 20), (100, 5), (100, 1))
_FIELDS_AT_LAST = 8


def start_that_fits(text: str, room: int) -> str:
    return text[: bisect_right(range(1, len(text) + 1), room, key=lambda length: escaped_size(text[:length]))]


def fitted(answer: Json, room: int = ANSWER_BYTES) -> Json:
    """Return the answer within `room` bytes. If it had to be cut, `shortened` names the fields that lost something."""
    if escaped_size(answer) <= room:
        return answer
    for chars, items in _CUTS:
        cut = _cut(answer, chars, items)
        cut["shortened"] = [name for name in answer if cut[name] != answer[name]]
        if escaped_size(cut) <= room:
            return dict(cut)
    # Only a file with a great many fields of its own gets here. Ours come first.
    first = {name: value for name, value in islice(cut.items(), _FIELDS_AT_LAST) if not isinstance(value, dict | list)}
    return first | {"shortened": ["*"]}


def _cut(value: Any, chars: int, items: int) -> Any:
    if isinstance(value, str):
        return shorten(value, chars)
    if isinstance(value, list):
        return [_cut(item, chars, items) for item in value[:items]]
    if isinstance(value, dict):
        return {name: _cut(item, chars, items) for name, item in value.items()}
    return value
