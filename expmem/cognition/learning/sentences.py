"""Finds the sentences of a prompt that the user wrote, and leaves out what they pasted or quoted."""

import re
from collections.abc import Iterator

from expmem.cognition.learning import cues

_TYPED_CHARS = 1_500  # of prose. Of a longer prompt only the opening is taken to be typed.
_READ_CHARS = 20_000
_LONGEST = 320

_FENCED = re.compile(r"(```|~~~|\"\"\").*?(?:\1|\Z)", re.DOTALL)
_TAGGED = re.compile(r"^\s*<([a-z][\w-]*)[^<>\n]*>.*?(?:</\1>|\Z)", re.DOTALL | re.MULTILINE | re.IGNORECASE)
_QUOTATION = re.compile(r"\"[^\"]*\"|“[^“”]*”|「[^「」]*」|(?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w))*'(?!\w)")
_QUOTED_WORDS = 6  # fewer are a name or a command
_BULLET = re.compile(r"^\s*(?:[-*•]\s+|\d{1,2}[.)、]\s*)")
# From such a line on, the text is a document, a review or a program's output.
_DOCUMENT = re.compile(
    r"^\s*(?:#{1,6} |\*\*[^*]+\*\*|[-=_─━]{3,}|\|.*\||[⏺⎿●│╭✗✓⚠❌✅$]|@@|diff --git|Traceback|\[?\d{4}-\d\d-\d\d"
    r"|\[?(?:ERROR|WARN|INFO|FAIL)|(?:npm |\w+)?(?:[Ee]rror|[Ww]arn(?:ing)?|hint|fatal|remote)[:\[ ]\W|(?:hint|remote|fatal):"
    r"|(?:From|Subject|Severity|File|Path|Line|Comment):|\S+\.\w{1,4}:\d+|\w+ Severity|You are an? )"
)
# Turns of phrase by which a review bot's comment is known, wherever it was pasted.
_REVIEW = re.compile(
    r"(?:^|[.,] )[Cc]onsider \w+ing\b|\bThis (?:can|could|may) (?:cause|lead|result)|\(lines? \d+|\b[Aa]round lines? \d+"
    r"|\bSuggested (?:change|fix)\b|^nit:",
    re.MULTILINE,
)
_NOT_PROSE = re.compile(r"^\s*(?:>|//|/\*|[+-]\s{2,})|^(?: {4}|\t)|[{};]\s*$|\S {4,}\S")
_SENTENCE_END = re.compile(
    r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\betc\.)(?<=[^\s.][.!?])\s+|(?<=[。！？])|\.{3}\s+"
)
# What comes after this is the next request, run on without a full stop.
_RUN_ON = re.compile(
    r"(?:[,;]|\s[-–—]+)\s*(?:so |and |but |also )?(?=(?:can|could|would) (?:you|we)\b|(?:let'?s|now) (?!always|never))"
    r"|\s(?:so|and) (?=let'?s |can (?:you|we) )"
    rf"|(?:[,;]\s*(?:and |but |so )?|\s(?:and|but)\s)(?=(?:also,? )?(?:{cues.FROM_NOW_ON}),? \w+ \w)"
    r"|[，；](?:另外|还有|对了)，?|，(?=现在|先帮我|帮我)",
    re.IGNORECASE,
)


def own_sentences(prompt: str) -> list[str]:
    """Return the sentences in order. One that cannot stand alone, as "Never do that", stays with the one before."""
    sentences: list[str] = []
    for line in _own_lines(prompt):
        for sentence in _sentences_of(line):
            if cues.introduces_pasted_text(sentence):
                return _readable(sentences)
            if sentences and cues.leans_on_last_sentence(sentence):
                sentences[-1] += f" {sentence}"
            else:
                sentences.append(sentence)
    return _readable(sentences)


def _readable(sentences: list[str]) -> list[str]:
    return [sentence for sentence in sentences if len(sentence) <= _LONGEST]


def _own_lines(prompt: str) -> Iterator[str]:
    text = _TAGGED.sub("\n", _FENCED.sub("\n", prompt[:_READ_CHARS].replace("’", "'"))).strip()
    text = _QUOTATION.sub(lambda quoted: "\n" if _is_passage(quoted[0]) else quoted[0], text)
    lines = [line for line in text.splitlines() if line.strip()]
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
        elif line.rstrip().endswith((":", "：")) and not cues.introduces_pasted_text(line):
            # Such a line speaks for each item below it.
            heading = f"{lasting[0]}: " if (lasting := cues.HEADS_RULES.search(line)) else ""
            yield line
        else:
            yield line


def _is_passage(quoted: str) -> bool:
    return len(quoted.split()) >= _QUOTED_WORDS or len(cues.HAN.findall(quoted)) >= _QUOTED_WORDS


def _sentences_of(line: str) -> Iterator[str]:
    for sentence in _SENTENCE_END.split(" ".join(line.split())):
        yield from filter(None, (part.strip() for part in _RUN_ON.split(sentence)))
