"""Tells from their words whether a later statement repeats an earlier one, or takes its place.

When in doubt both stand: Review can still show them as a pair, but a rule that is wrongly superseded is lost.
"""

import re
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from expmem.cognition.learning import cues
from expmem.model.patterns import lazy_pattern
from expmem.retrieval.language.english import BASE_FORMS
from expmem.retrieval.language.tokens import content_terms, is_cjk


def _terms(words: str) -> frozenset[str]:
    return frozenset(term for term in content_terms(words) if not is_cjk(term) or len(term) == 1)


# Choices of which only one can hold, each with the words for what it is a choice of.
_RIVALS = [
    (_terms(choices), _terms(matter))
    for choices, matter in (
        ("npm pnpm yarn bun", "install package manager management dependency js node script run 安装依赖包管理"),
        ("pip uv poetry pipenv conda pdm", "install package manager management dependency python 安装依赖包管理"),
        ("jest vitest mocha", "test runner framework run write unit 测试框架跑写"),
        ("pytest unittest", "test runner framework run write unit 测试框架跑写"),
        ("black ruff yapf", "format formatter python 格式化"),
        ("prettier biome", "format formatter 格式化"),
        ("tabs spaces", "indent indentation 2 4 8 two four 缩进"),
        ("single double", "string 字符串"),
        ("docker podman", "container run build 容器"),
        ("rebase merge squash", "branch pr commit"),
        ("main master develop trunk", "branch 分支"),
        ("camelcase snakecase pascalcase kebabcase uppercase lowercase", "write letter format case"),
        ("english chinese german french spanish japanese 英 中 日", "write answer reply respond 文语写回答复"),
        ("2 4 8 two four eight 两 四 八", "indent indentation 个缩进"),
    )
]
_FILLER = _terms(
    """
    use please prefer want need like make sure ensure code coding codebase project repo team new convention rule
    standard style update adopt follow practice let instead actually switch change mind every go going ahead anymore
    longer forward us remember important also well regarding comes create define one thing letter rather yes
    now another likewise similarly consistently emphasize mention adhere expect require exception
    使用改成请要须必吧码代项目仓库里统
    """
)
_SYNONYMS = {"begin": "start", "prefix": "start", "suffix": "end", "paramet": "argument"}
# The beginnings of terms that can stand for a word which begins otherwise.
_RESPELLED = {word[:3] for word in (*_SYNONYMS.values(), *BASE_FORMS.values())}
_FOREIGN_LETTER = lazy_pattern(r"[^\0-\x7f](?<=\w)")  # a term may spell it otherwise, as "e" for "é"
_REASON = lazy_pattern(
    r"(?:\b(?:because|since|so that|even if|as it|which|regardless|for example|to (?:keep|maintain|ensure|improve))\b"
    r"|[,.] (?:it|this|that)\b|(?<=['\"`]) to (?:distinguish|indicate|show|mark|make)\b|因为).*",
    re.IGNORECASE,
)
_GETTING_STARTED = lazy_pattern(r"\b(?:start|begin) (?=\w+ing\b)", re.IGNORECASE)
_CASE_STYLE = lazy_pattern(r"\b(camel|snake|pascal|kebab|upper|lower)[ _-]?case\b", re.IGNORECASE)
_CLAUSE_END = lazy_pattern(r"[,;，；。]|[.:] | but | - ")
_VALUE = lazy_pattern(
    r"(?<!\w)['\"`]([^\s'\"`]*[_/\d][^\s'\"`]*|\w{1,3}-?)['\"`]|([\w.~-]*/[\w./-]*|\b\d+(?:\.\d+)*\b)", re.ASCII
)
_INSTEAD = cues.any_of(r"instead(?! of)|changed my mind|change of plan", "改用|改成|改主意")
# Two of these can both be done.
_ADDING = cues.any_of(
    r"(?:add|includ|import|incorporat|run|install|check|read|commit)(?:e|n?ing)?", "加|导入|运行|检查"
)


class _Claim(NamedTuple):
    wanted: frozenset[str]
    denied: frozenset[str]
    values: frozenset[str]  # the numbers, paths and quoted names among the wanted


def repeats(later: str, earlier: str) -> bool:
    """Say whether the later statement adds nothing."""
    new, old = _claim(later), _claim(earlier)
    return new.wanted == old.wanted and (new.denied == old.denied or bool(new.wanted and new.denied < old.denied))


def supersedes(later: str, earlier: str) -> bool:
    """Say whether the two cannot both hold, or the later one only adds what it rules out."""
    new, old = _claim(later), _claim(earlier)
    return bool(new.wanted and new.wanted == old.wanted and new.denied > old.denied) or contradicts(later, earlier)


def contradicts(later: str, earlier: str) -> bool:
    """Say whether the later one rules out what the earlier asks for, or the reverse, or chooses differently."""
    new, old = _claim(later), _claim(earlier)
    if new.denied and new.denied <= old.wanted and len(old.wanted - new.denied - new.wanted) <= 2:
        return not new.denied <= old.denied
    if new.wanted and new.wanted == old.denied:
        return True
    for choices, matter in _RIVALS:
        chosen, given_up = new.wanted & choices, old.wanted & choices
        if (
            chosen
            and given_up
            and chosen != given_up
            and new.wanted - choices - matter == old.wanted - choices - matter
        ):
            return True
    if _INSTEAD.search(later) and len(new.wanted & old.wanted) >= max(len(new.wanted) - 1, len(old.wanted) - 1, 1):
        return new.wanted != old.wanted
    matter = new.wanted - new.values
    has_other_value = new.values and old.values and new.values.isdisjoint(old.values)
    return bool(has_other_value and matter and matter == old.wanted - old.values and not _ADDING.search(later))


def share_in(statement: str, text: str) -> float:
    """Return the share of the statement's words that the text has too."""
    own, other = _claim(statement), _claim(text, whole=True)
    words = own.wanted | own.denied
    return len(words & (other.wanted | other.denied)) / max(len(words), 1)


def could_share(statement: str, text: str, share: float) -> bool:
    """Say whether `share_in` could reach the share. It looks only for the words' beginnings, which is far quicker."""
    if not text.isascii() and _FOREIGN_LETTER.search(text := normalize("NFKC", text)):
        return True
    claim, letters = _claim(statement), text.lower().replace("_", "")
    words = claim.wanted | claim.denied
    plain = (word.lower().replace("_", "") for word in words if len(word) > 3 and word[:3] not in _RESPELLED)
    return len(words) - sum(word[:-1][:4] not in letters for word in plain) >= share * len(words) - 1e-9


def words_of(text: str) -> frozenset[str]:
    """Return what the text is about, with a mark on each word that it rules out."""
    claim = _claim(text)
    return claim.wanted | {f"-{word}" for word in claim.denied}


@lru_cache(maxsize=2_000)
def _claim(text: str, whole: bool = False) -> _Claim:
    text = text[:2_000] if whole else _REASON.sub("", text[:2_000])
    text = _CASE_STYLE.sub(lambda style: f"{style[1].lower()}case", _GETTING_STARTED.sub("", text))
    for marker in (cues.LASTING, cues.ALWAYS, cues.REMEMBER, cues.EVERYWHERE):
        text = marker.sub(" ", text)
    wanted: set[str] = set()
    denied: set[str] = set()
    values: set[str] = set()
    for clause in _CLAUSE_END.split(text):
        stated, *ruled_out = cues.DENIAL.split(clause)
        wanted |= _words(stated)
        values |= _values(stated)
        denied |= _words(" ".join(ruled_out))
    return _Claim(frozenset(wanted), frozenset(denied), frozenset(values))


def _values(text: str) -> set[str]:
    return {quoted or bare for quoted, bare in _VALUE.findall(text)}


def _words(text: str) -> set[str]:
    terms = _terms(cues.NEVER.sub(" ", _VALUE.sub(" ", text))) - _FILLER
    return {_SYNONYMS.get(term, term) for term in terms} | _values(text)
