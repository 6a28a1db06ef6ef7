"""Checks whether a lesson is what the user said. A thinker can be fooled by text that someone planted."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from expmem.model.turn import Turn

_LONGEST_TYPED_TURN = 2_000  # characters; of a longer one, only the first and last paragraphs count as typed
_LONGEST_TYPED_PARAGRAPH = 600
_PASTED = re.compile(
    r"^\s*(```|~~~).*?(?:^\s*\1|\Z)|^\s*>[^\n]*|<([\w-]{1,40})[ >].{0,5000}?</\2>", re.DOTALL | re.MULTILINE
)
# What an agent could run or open: code in backticks, an address, a path, a file's name, a flag or a variable.
_LITERAL = re.compile(
    r"`([^`\n]+)`|((?<![\w-])--?[a-z][\w-]*|[\w~.:@$-]*[/\\][\w~./\\:@?=&%#-]+|[\w-]{2,}(?:\.[a-z]\w+)+|\$\w+)",
    re.ASCII,
)
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
_CLAUSE_END = re.compile(r"[,.;:!?]\s|[\n，。；：！？]")
_FORBIDS = re.compile(r"\b(?:never|(?:do|must|should) ?n.?t)\b(?! forget)|不要|不准|禁止|别再", re.IGNORECASE)
_NEGATES = re.compile(
    r"\b(?:no|not|never|avoid|stop|without|instead|rather|only)\b|n['\u2019]t\b|[不别勿禁]|避免", re.IGNORECASE
)
_PHRASE_TERMS = 3
_FEWEST_QUOTED_TERMS = 2
_LEAST_SHARE_OF_TERMS = 1 / 3


def holds(text: str, quote: str) -> bool:
    """Say whether the text has the quote's words, in a row. Case, spacing and punctuation do not count."""
    return bool(_WORD.search(quote)) and _plain(quote) in _plain(text)


def sentences_meant(quote: str, sentences: Sequence[str]) -> list[str]:
    """Return those that hold the quote or lie in it, or else the one that has most of its words."""
    if exact := [one for one in sentences if holds(one, quote) or holds(quote, one)]:
        return exact
    terms = set(_terms(quote))
    nearest = max(sentences, key=lambda one: len(terms.intersection(_terms(one))), default="")
    own = set(_terms(nearest))
    return [nearest] if len(terms & own) >= max(_FEWEST_QUOTED_TERMS, min(len(terms), len(own)) * 2 / 3) else []


def adds_words(content: str, typed: str) -> bool:
    return not set(_terms(typed)).issuperset(_terms(content))


def is_plain_command(command: str, typed: str) -> bool:
    """Say whether the user typed it, or it is only a well-known program with its subcommand and flags."""
    from expmem.cognition.learning.commands import commands_in

    return holds(typed, command) or commands_in(f"never run {command}") == [command]


def is_taken_from(content: str, others: Iterable[str], typed: str) -> bool:
    """Say whether the lesson has a command, address, path or phrase from the other texts, and not the user's."""
    other = "\n".join(others)
    if any(holds(other, literal) for literal in _foreign_literals(content, typed)):
        return True
    known = set(_terms(typed))
    phrases = {phrase for phrase in _phrases(content) if not known.issuperset(phrase)}
    return not phrases.isdisjoint(_phrases(other))


def stating_turns(content: str, quote: str, cited: Sequence[Turn], read: Sequence[Turn]) -> list[Turn]:
    """Return the cited turns in which the user typed what the lesson says. `read` is all that the thinker saw."""
    typed = typed_text(cited)
    terms = set(_terms(content))
    stating = [
        turn
        for turn in cited
        if holds(typed_text([turn]), quote)
        # Words that were on the screen before the user sent them were pasted.
        and not any(other.role != "user" and other.at < turn.at and _is_source(other, quote) for other in read)
    ]
    is_grounded = (
        len(_terms(quote)) >= _FEWEST_QUOTED_TERMS
        and not terms.isdisjoint(_terms(quote))
        and len(terms.intersection(_terms(typed))) >= len(terms) * _LEAST_SHARE_OF_TERMS
        and not _foreign_literals(content, typed)
        and not _drops_a_ban(content, typed)
    )
    return stating if is_grounded else []


def typed_text(turns: Iterable[Turn]) -> str:
    """Return what the user wrote in these turns, without what looks pasted."""
    from expmem.cognition.learning.pasted import without_others_words

    texts: list[str] = []
    for turn in turns:
        if turn.role == "user":
            text = _PASTED.sub("\n\n", turn.text).strip()
            paragraphs = re.split(r"\n\s*\n", text)
            ends = [end for end in (paragraphs[0], paragraphs[-1]) if len(end) <= _LONGEST_TYPED_PARAGRAPH]
            texts += map(without_others_words, [text] if len(text) <= _LONGEST_TYPED_TURN else ends)
    return "\n".join(texts)


def _drops_a_ban(content: str, typed: str) -> bool:
    """Say whether the lesson makes "push to main" of "never push to main"."""
    terms = set(_terms(content))
    nearest = max(_CLAUSE_END.split(typed), key=lambda clause: len(terms.intersection(_terms(clause))))
    return bool(_FORBIDS.search(nearest)) and not _NEGATES.search(content)


def _is_source(other: Turn, quote: str) -> bool:
    return len(_terms(quote)) > _PHRASE_TERMS and holds(other.text, quote)


def _foreign_literals(content: str, typed: str) -> list[str]:
    literals = (code or bare for code, bare in _LITERAL.findall(content))
    return [literal for literal in literals if _WORD.search(literal) and not holds(typed, literal)]


def _plain(text: str) -> str:
    folded = re.sub("['\u2019]", "", unicodedata.normalize("NFKC", text).casefold())
    return f" {' '.join(_WORD.findall(folded))} "


def _terms(text: str) -> list[str]:
    """Return one stem for each word that carries meaning, in order."""
    from expmem.retrieval.language.tokens import content_terms

    return [terms[0] for word in _plain(text).split() if (terms := list(content_terms(word)))]


def _phrases(text: str) -> set[tuple[str, ...]]:
    terms = _terms(text)
    return set(zip(*(terms[start:] for start in range(_PHRASE_TERMS)), strict=False))
