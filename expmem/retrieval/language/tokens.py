"""Splits text into search terms: English stems, the parts of identifiers, and Chinese characters with their pairs."""

import re
import struct
import unicodedata
import zlib
from collections.abc import Callable
from functools import lru_cache
from itertools import chain
from typing import TypeVar

import tantivy

from expmem.retrieval.language.english import BASE_FORMS, FUNCTION_WORDS

T = TypeVar("T")

# Han, kana and hangul: scripts that do not set words apart, or glue endings to them.
_CJK = re.compile("([\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f]+)")
# `\w` leaves out the vowel signs of Indian scripts and Thai.
_LETTER = r"[\w\u0900-\u0963\u0970-\u0e4e]"
_PIECE = re.compile(
    rf"(?P<flag>(?<![-A-Za-z0-9_])--?(?=[A-Za-z]))?(?P<word>{_LETTER}+)(?P<mark>(?:\+\+|#)(?!{_LETTER}))?"
    r"|(?P<emoji>[\u2600-\u27bf\U0001f300-\U0001faff])"
)
_PART_BOUNDARY = re.compile(r"_+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_LONGEST_TERM = 64
_CHINESE_FUNCTION_CHARACTERS = frozenset("的了是在和与及或吗呢吧啊呀么我你您他她它们这那请把被就都也还")

is_cjk = _CJK.match

_stemmer = (
    tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.raw())
    .filter(tantivy.Filter.ascii_fold())
    .filter(tantivy.Filter.stemmer("english"))
    .build()
)


def terms(text: str) -> list[str]:
    """Returns every term of the text, in order."""
    return list(chain.from_iterable(map(_terms_by_run.__getitem__, _runs(text))))


def codes(text: str) -> bytes:
    """Returns the code of each term, in four little-endian bytes. Indexes hold these, and numpy compares them."""
    return b"".join(map(_codes_by_run.__getitem__, _runs(text)))


def code_of(term: str) -> int:
    return zlib.crc32(term.encode())


def content_terms(text: str) -> list[str]:
    """Returns the terms that say what the text is about: all but function words."""
    return [term for term in terms(text) if term not in _FUNCTION_TERMS]


def letters_of(term: str) -> str:
    """Returns what the term's words begin with: the stem, but for an "i" that stands for a final "y"."""
    return term.removesuffix("i") or term


def _runs(text: str) -> list[str]:
    """Returns the runs of characters between white space."""
    return (text if text.isascii() else unicodedata.normalize("NFKC", text)).split()


class _ByRun(dict[str, T]):
    """Caches a value of each run. It is asked for every word, where lru_cache would take nearly twice as long."""

    def __init__(self, compute: Callable[[str], T], most: int) -> None:
        self._compute, self._most = compute, most

    def __missing__(self, run: str) -> T:
        value = self._compute(run)
        if len(self) >= self._most:
            self.clear()
        if len(run) < _LONGEST_TERM:
            self[run] = value
        return value


def _codes_of_run(run: str) -> bytes:
    found = _terms_of_run(run)
    return struct.pack(f"<{len(found)}I", *map(zlib.crc32, map(str.encode, found)))


def _terms_of_run(run: str) -> tuple[str, ...]:
    if (plain := run.rstrip(".,:;")).isascii() and plain.isalpha() and plain[1:].islower():  # as most are
        return (_stem(plain[:_LONGEST_TERM].lower()),)
    found: list[str] = []
    for part in _CJK.split(run):
        if is_cjk(part):
            for start, character in enumerate(part):
                found.append(character)
                if start + 1 < len(part):
                    found.append(part[start : start + 2])
        else:
            for flag, word, mark, emoji in _PIECE.findall(part):
                found += [emoji] if emoji else _word_terms(flag, word, mark)
    return tuple(found)


def _word_terms(flag: str, word: str, mark: str) -> list[str]:
    parts = [part.casefold() for part in _PART_BOUNDARY.split(word) if part]
    whole = "".join(parts)[:_LONGEST_TERM]
    if mark and len(whole) == 1:
        return [whole + mark]  # C++ and C# are not C
    found = [_stem(part[:_LONGEST_TERM]) for part in parts]
    if len(parts) > 1:
        found.append(_stem(whole))
    if flag or (mark and whole):
        found.append(flag + whole + mark)
    return found


@lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # Function words stay apart from what would share their stem: "us" and "using", "on" and "one".
    if word in FUNCTION_WORDS:
        return word
    return "".join(_stemmer.analyze(BASE_FORMS.get(word, word)))


_codes_by_run, _terms_by_run = _ByRun(_codes_of_run, 100_000), _ByRun(_terms_of_run, 5_000)
_FUNCTION_TERMS = FUNCTION_WORDS | _CHINESE_FUNCTION_CHARACTERS
is_function_term = _FUNCTION_TERMS.__contains__
