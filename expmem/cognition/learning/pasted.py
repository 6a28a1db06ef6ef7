"""Tells what the user typed from what they pasted or quoted, which must never become their rule."""

import re
from collections.abc import Iterator

from expmem.cognition.learning import cues
from expmem.cognition.learning.cues import any_of
from expmem.model.patterns import lazy_pattern

GAP = "[…]"
_TYPED_CHARS = 1_500  # of prose. Of a longer prompt only the opening is taken to be typed.
_READ_CHARS = 20_000

_FENCED = lazy_pattern(r"\n?(```|~~~|\"\"\").*?(?:\1|\Z)", re.DOTALL)
_TAGGED = lazy_pattern(r"^\s*<([a-z][\w-]*)[^<>\n]*>.*?(?:</\1>|\Z)", re.DOTALL | re.MULTILINE | re.IGNORECASE)
_QUOTATION = lazy_pattern(r"\"[^\"]*\"|“[^“”]*”|「[^「」]*」|(?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w))*'(?!\w)")
_QUOTED_WORDS = 6  # fewer are a name or a command
_BULLET = lazy_pattern(r"^\s*(?:[-*•]\s+|\d{1,2}[.)、]\s*)")
# From such a line on, the text is a document, a review or a program's output.
_DOCUMENT = lazy_pattern(
    r"^\s*(?:#{1,6} |\*\*[^*]+\*\*|[-=_─━]{3,}|\|.*\||[⏺⎿●│╭✗✓⚠❌✅$\x1b]|@@|diff --git|Traceback|\[?\d{4}-\d\d-\d\d"
    r"|\[?(?:ERROR|WARN|INFO|FAIL)|npm (?:ERR|WARN|error|warn|notice)|\S+\.\w{1,4}:\d+|\w+ Severity|You are an? )"
)
# Turns of phrase of a review bot, and of someone who asks about a text. Either can stand anywhere in the prompt.
_REVIEW = cues.quick_test(
    r"(?:^|[.,] )consider \w+ing\b|\bthis (?:can|could|may) (?:cause|lead|result)|(?:\(|\baround )lines? \d+"
    r"|\bsuggested (?:change|fix)\b|^nit:|\bis (?:this|that) (?:\w+ )?(?:true|valid|advice)\b|\bdo you agree\b"
    r"|\bwhat do you think\b|\bthoughts\?|你怎么看|你觉得呢",
    re.IGNORECASE | re.MULTILINE,
)
_NOT_PROSE = lazy_pattern(r"^\s*(?:>|//|/\*|[+-]\s{2,})|^(?: {4}|\t)|[{};]\s*$|\S {4,}\S")
_WRAPPED = lazy_pattern(
    r"\n(?:(?<=[,，]\n)|(?<=\w\n)(?=(?:unless|except|but|because|if|when|or|to|in|on|for|without) ))"
)
_SOURCE = (
    r"docs?|documentation|readme|guide|article|blog|post|page|site|review(?:er)?|comments?|bot|linter|it|e-?mail"
    r"|message|issue|ticket|log|output|error|he|she|they|someone|colleague|coworker|teammate|\w*gpt|\w+\.md"
)
_SAYS = r"says?|said|wrote|writes|reads|suggest(?:s|ed)?|recommend(?:s|ed)?|claims?|states?|complains?|warns?"
_REPORTED = any_of(
    rf"(?:{_SOURCE}) (?:\w+ )?(?:{_SAYS})|you (?:wrote|said)|according to|(?:explaining|saying|stating) that",
    r"(?:文档|文章|同事|他|她|他们|评论|报错|日志|网上)[里上中]?(?:说|写|建议|提到)",
)
_HANDS_OVER = any_of(
    rf"^(?:here(?:'s| is| are)|below (?:is|are))|(?:found|copied|pasted|pasting|got|received) (?:this|these)"
    r"|(?:summari[sz]e|translate|proofread|rewrite|review|read|explain) (?:this|these|the following)(?: \w+)?\W*$"
    rf"|(?:{_SAYS})(?: this)?\W*$",
    "^(?:下面|以下)是|如下|(?:翻译|总结)(?:一下)?(?:这|下面)",
)
_OPENS_A_REMARK = any_of(
    r"(?:also|and|btw|by the way|fyi|p\.?s\.?|note|important|no|wrong|correction|again|reminder|heads up|please|update"
    r"|policy|style|first|second|finally|for the record|to be clear|just so you know|my mind|change of plan"
    r"|in general)$",
    "(?:注意|另外|还有|提醒|不对|重要|补充|要求)$",
)
_OWN_RULES = any_of(
    rf"{cues.FROM_NOW_ON}|remember|keep in mind|^(?:rules?|conventions?)|(?:more|another|last|one) thing"
    r"|(?:my|our|some|few|two|three|ground|house|new|team) (?:\w+ )?(?:rule|convention|preference|guideline)s?"
    r"|in this (?:repo|project|codebase)|told you|(?:as|like) I said|how many times",
    "以后|今后|记住|规则|规范|约定|规矩",
)
_FOREIGN = any_of(
    r"translate|summari[sz]e|proofread|rewrite|review|their|pasted?|found|copied|from (?:the|a|an)|they|his|her",
    "翻译|总结|评审",
)
_PIECE_END = lazy_pattern(r"(?<=[\n。！？])|(?<=[.!?] )")
_COLON = lazy_pattern(r":(?:\s|$)|：")


def own_lines(prompt: str) -> Iterator[str]:
    """Yield the lines of prose that the user typed, with a `GAP` in place of code or a quoted passage."""
    text = "\n".join(prompt[:_READ_CHARS].replace("’", "'").splitlines())
    text = _TAGGED.sub("\n", _FENCED.sub(f" {GAP}\n", text)).strip()
    text = _QUOTATION.sub(lambda quoted: GAP if _is_passage(quoted[0]) else quoted[0], text)
    lines = [line for line in _WRAPPED.sub(" ", text).splitlines() if line.strip()]
    if len(text) > _TYPED_CHARS:
        lines = lines[:1] if len(lines[0]) <= _TYPED_CHARS else []
    if _REVIEW.search(text):
        lines = []
    heading = ""
    for line in lines:
        if _DOCUMENT.match(line):
            return
        if _NOT_PROSE.search(line):
            continue
        if _BULLET.match(line):
            yield heading + _BULLET.sub("", line)
        elif line.rstrip().endswith((":", "：")) and not introduces_pasted_text(line):
            # Such a line speaks for each item below it.
            heading = f"{lasting[0]}: " if (lasting := cues.HEADS_RULES.search(line)) else ""
            yield line
        else:
            yield line


def without_others_words(text: str) -> str:
    """Return the text up to where the user plainly hands over to somebody else's, less what they quote or report.

    It is more lenient than `own_lines`, for a reader that can also judge by the meaning.
    """
    kept: list[str] = []
    for piece in _PIECE_END.split(_QUOTATION.sub(lambda quoted: GAP if _is_passage(quoted[0]) else quoted[0], text)):
        sentence = piece.strip()
        opening = _COLON.split(sentence)[0]
        names_a_source = _HANDS_OVER.search(opening) or _FOREIGN.search(opening) or is_reported(opening)
        starts_a_line = not kept or kept[-1].endswith("\n")
        if (starts_a_line and _DOCUMENT.match(piece)) or (names_a_source and introduces_pasted_text(sentence)):
            break
        kept.append("\n" if is_reported(sentence) else piece)
    return "".join(kept)


def _is_passage(quoted: str) -> bool:
    return len(quoted.split()) >= _QUOTED_WORDS or len(cues.HAN.findall(quoted)) >= _QUOTED_WORDS


def is_reported(sentence: str) -> bool:
    """Say whether the sentence passes on what somebody else said."""
    return bool(_REPORTED.search(sentence))


def introduces_pasted_text(sentence: str) -> bool:
    """Say whether what follows the sentence or its colon, to the end of the prompt, is somebody else's text."""
    if not (colon := _COLON.search(sentence)):
        return (
            bool(_HANDS_OVER.search(sentence)) and not _OWN_RULES.search(sentence) and not cues.NEVER.search(sentence)
        )
    opening = sentence[: colon.start()]
    if cues.TAKE_NOTE.search(sentence):
        return False
    if is_reported(opening) or _FOREIGN.search(opening):
        return True
    if _OWN_RULES.search(opening) or cues.NEVER.search(opening) or cues.ALWAYS.search(opening):
        return False
    return not (_OPENS_A_REMARK.search(opening) and sentence[colon.end() :].strip())
