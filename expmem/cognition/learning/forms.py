"""The forms that a lasting statement takes. A sentence needs one, and then the classifier has to agree."""

import re

from expmem.cognition.learning import cues
from expmem.cognition.learning.commands import TOOLS

_START = r"(?:^|[,;:.!(–—-]\s*|\b(?:and|but|so|also|please|just|then|btw|no|ok)\s+)"
_TOOL = rf"`?(?:{'|'.join(sorted(TOOLS))}|make|black|tabs|spaces)\b"
_HERE = r"(?:this|our|my|the) (?:repo|repository|project|code ?base|team|machine|monorepo)"
_OBLIGED = r"(?:should|must|ha(?:ve|s) to|needs? to)(?:n'?t)?"
_ORDER = (
    r"(?:please |always |just |(?:make sure|be sure|remember) to |I(?: want| need|'d like) you to )*"
    r"(?:use|add|run|put|start|end|begin|name|include|write|keep|prefix|suffix|give|make sure|ensure|ask|avoid|prefer"
    r"|don'?t|do not|never|update|check|follow|import|wrap|pin|mention|assign|regenerate|spell|stick)\b"
)
_OF_CODE = (
    r"(?:code|code ?bases?|work|projects|functions?|methods?|class(?:es)?|variables?|attributes?|arguments?|parameters?"
    r"|tests|commits?|scripts|modules|files|prs|answers|replies|responses|messages|comments|names)"
)

_FORMS = {
    "from now on": rf"(?<!\bthe )(?:{cues.LASTING.pattern})",
    "always": rf"(?:{_START}|\b(?:you|we|to|of|should|must|let'?s|I) (?:should |must |can )?)(?:always|never)\b"
    r"|\b(?:don'?t|not|shouldn'?t) ever\b|, ever\b|\balways\W*$|\bevery time\W*$|under (?:any|no) circumstances"
    r"|总是|始终|一律|统一|永远|千万|绝对|绝不|禁止|严禁|从来不|任何时候|一定要|务必",
    "remember": rf"{_START}(?:remember\b|(?:keep|bear) in mind|fyi\b|for the record|just so you know)|记住|牢记",
    "our way": rf"{_START}(?:we|I) (?:only |all )?(?:use|prefer|avoid|deploy|indent|squash|rebase|target|pin|release)\b"
    rf"|{_START}we (?:don'?t|do not) (?:use|do|commit|push|merge|support|allow|write|put|mock|edit|skip|ship|care)\b"
    r"|我们(?:团队|项目|这里)?(?:都|只|一般|已经)?(?:用|使用|不用|不使用|不支持|约定|选)",
    "correction": r"^(?:no|nope|wrong|that'?s (?:not \w+|wrong))\b.*\bwe\b|\b(?:don'?t|do not)\b[^,;]*[,;–—-]+ (?:we|this \w+) "
    r"|\bthat(?:'?s| is) why we\b|^不对.*我们",
    "no more": r"\bwe\b[^,]*\b(?:any ?more|no longer)\b|\b(?:don'?t|do not) .*\bany ?more\b|^no more\b|\byou no longer\b"
    r"|\bwe(?:'ve| have|'re| are)? (?:switch|mov|migrat)(?:ed|ing) (?:to|off|from|away)\b|不要再|别再|不再|改用",
    "on purpose": r"\bwe\b.*\b(?:on purpose|deliberately|intentionally|explicitly|decided|chose)\b|\bby design\b"
    r"|\bis (?:intentional|deliberate)\b|故意|有意",
    "told you": rf"{_START}(?:stop|quit) \w+ing\b|\byou keep \w+ing\b|\btold you\b|\b(?:as|like) I said\b|\bhow many times\b"
    r"|说过|说了",
    "liking": r"\bI(?: \w+ly)? (?:prefer|hate|dislike)\b|\bmy preference\b|\bI (?:don'?t )?(?:like|want) (?:my|any) "
    r"|我(?:更|不|比较)?(?:喜欢|习惯|讨厌)",
    "whenever": rf"\b(?:whenever|(?:every|each|any) ?time) you\b|\b(?:before|after) (?:every|each|any)\b|\bwhen I say\b"
    rf"|\b(?:when (?:you|\w+ing|it comes|in doubt)|for (?:\w+ ){{0,3}}\w+s\b)[^,]*, (?:you (?:should|must) )?{_ORDER}"
    rf"|{_START}{_ORDER}.* when \w+ing\b|每次|凡是|只要",
    "all": rf"\b(?:all|every) (?:\w+ ){{1,4}}{_OBLIGED}\b|\b(?:names|messages|titles|commits|prs|comments|imports) {_OBLIGED}\b"
    r"|(?:所有|每个).*(?:都|必须)",
    "your code": rf"\b(?:all|in|to|for|\w+ing|end|start|begin|of) your (?:\w+ ){{0,2}}{_OF_CODE}\b"
    rf"|\b(?:end|start|begin|prefix|suffix)(?:ing)? (?:all )?(?:\w+ ){{1,2}}names with\b"
    rf"|\byou to (?:start|begin) \w+ing\b",
    "unless": r"\b(?:unless|only\b.*\b(?:when|if)) I (?:\w+ly )?(?:ask|say|tell)|\bwithout (?:asking|my |checking with)"
    r"|\boff[ -]limits\b|\byou(?:'re| are) not allowed\b|除非我|没有我的|未经",
    "norm": r"\b(?:our|the|house|team|new|general|a) (?:\w+ )?(?:convention|rule|policy|style)(?: here)?(?: is\b|[:,])"
    r"|^rule\b|\bsource of truth\b|规范是|约定|规矩",
    "here": rf"\b(?:in|for|on) {_HERE}\b|\b{_HERE} (?:uses|targets|requires|is an?)\b|\bour default branch\b"
    r"|(?:这个|本|我们的?)(?:项目|仓库)|项目[里中]",
    "this tool": rf"{_TOOL}[^,.]{{0,20}}(?:,? not|instead of|rather than) (?:with )?{_TOOL}"
    rf"|\b(?:not|don'?t use) {_TOOL}[,;] (?:use |it'?s )?{_TOOL}|(?:不要用|别用|不是) ?{_TOOL}",
    "how to": r"\b(?:tests|linter|server|app|build|migrations) (?:is|are) (?:run|started|built) (?:with|via|using)\b"
    r"|^to (?:run|start|build|deploy) .*\b(?:use|run)\b|\bI'?m on (?:windows|linux|mac)|命令是|要用.*(?:跑|运行|启动)",
}
_PATTERNS = {name: re.compile(pattern, re.IGNORECASE) for name, pattern in _FORMS.items()}


def forms_of(sentence: str) -> list[str]:
    return [name for name, pattern in _PATTERNS.items() if pattern.search(sentence)]
