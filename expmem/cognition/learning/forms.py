"""The forms that a lasting statement takes. A sentence needs one, and then the classifier has to agree."""

import re
from functools import lru_cache

from expmem.cognition.learning import cues
from expmem.cognition.learning.commands import TOOLS
from expmem.model.patterns import lazy_pattern

# The dashes stand apart, since a class that mixes them with many others is slow to compile.
_START = r"(?:^|[,;:.!(-]\s*|[–—]\s*|\b(?:and|but|so|also|please|just|then|btw|no|ok|ugh|hey|now)\s+)"
_TOOL = rf"`?(?:{'|'.join(sorted(TOOLS))}|make|black|tabs|spaces)(?![a-z])"
_HERE = r"(?:this|our|my) (?:repo|repository|project|code ?base|team|machine|monorepo)"
_OBLIGED = r"(?:should|must|ha(?:ve|s) to|needs? to)(?:n'?t)?"
_DONT = r"(?:don'?t|do not)"
_ORDER = (
    r"(?:please |always |just |(?:make sure|be sure|remember) to |I(?: want| need|'d like) you to )*"
    r"(?:use|add|run|put|start|end|begin|name|include|write|keep|prefix|suffix|give|make sure|ensure|ask|avoid|prefer"
    rf"|{_DONT}|never|update|check|follow|import|wrap|pin|mention|assign|regenerate|spell|stick|indent"
    r"|answer|reply|respond|rebase|squash|sign|bump|format|lint|sort|document|branch|show me"
    r"|create a (?:new )?branch)\b"
)
_OF_CODE = (
    r"(?:code|code ?bases?|projects|functions|methods|classes|variables|attributes|arguments|parameters|definitions"
    r"|tests|commits|scripts|modules|prs|answers|replies|responses|messages|comments|names)"
)

# These say outright that something holds from now on, or in general.
_OUTRIGHT = {
    "from now on": rf"(?<!\bthe )(?:{cues.LASTING.pattern})",
    "always": rf"(?:{_START}|(?:\b(?:you|we|to|of|let'?s|I)|\w*[^\Ws]s(?= should| must)) (?:should |must |can )?)"
    r"(?:always|never)\b"
    r"(?! \w+(?:[^e]ed|[^s]s)\b)|\b(?:don'?t|not?|shouldn'?t)\b.* ever\b|\b(?:always|every time)\W*$"
    r"|under (?:any|no) circumstances|总是|始终|一律|统一(?!改|一下)|永远|千万|绝对|绝不|禁止|严禁|从来不|任何时候",
    "remember": r"\bremember(?::| (?:that|this)\W*$)|记住|牢记",  # or `cues.TAKE_NOTE`
    "no more": rf"{_START}{_DONT} .*\bany ?more\b|^no more\b|\byou no longer\b|不要再|别再",
    "told you": rf"{_START}(?:stop|quit) \w+ing\b(?! (?:the|that|this|it)\b)|\byou keep \w+ing\b|\btold you\b"
    rf"|\b(?:as|like) I said\b|\bhow many times\b|说过|说了",
    "whenever": r"\b(?:whenever|(?:every|each|any) ?time) you\b|\b(?:before|after) (?:every|each|any)\b|\bwhen I say\b"
    rf"|\b(?:when (?:you|\w+ing|it comes|in doubt)|for (?:\w+ ){{0,3}}{_OF_CODE})[^,]*, "
    rf"(?:you (?:should|must) )?{_ORDER}|{_START}{_ORDER}.* when \w+ing\b|每次|凡是",
    "all": rf"\b(?:all|every) (?:\w+ ){{1,4}}{_OBLIGED}\b|\b(?:names|messages|titles|commits|prs) {_OBLIGED}\b"
    rf"|{_START}{_ORDER}.*\b(?:to|for|in|on) (?:all|every) (?:new|public) \w+|(?:所有|每个).*(?:都|必须)",
    "your code": rf"(?:{_START}{_ORDER}|\byou to\b|\bimportan\w+ (?:of|to|that)\b).*\byour (?:\w+ ){{0,2}}{_OF_CODE}\b"
    r"|\b(?:end|start|begin|prefix|suffix)(?:ing)? (?:all )?(?:\w+ ){1,3}names with\b"
    r"|\byou to (?:start|begin) \w+ing\b|\b(?:any|every)thing you \w+",
    "unless": r"\b(?:unless|only\b.*\b(?:when|if)) I (?:\w+ly )?(?:ask|say|tell)|\bwithout (?:asking|my |checking with)"
    # Whoever objects to such an act that they did not ask for wants to be asked next time too.
    r"|\bI (?:did not|didn'?t) (?:say|ask|tell)(?: you)?(?: to)? (?:commit|push|merge|deploy|publish|release)\b"
    r"|我没(?:有)?(?:让|叫|说)你?(?:提交|推送|合并|部署|发布)"
    r"|\boff[ -]limits\b|\byou(?:'re| are) not allowed\b|除非我|没有我的|未经",
    "norm": r"\b(?:our|the|house|team|new|general|a) (?:\w+ )?(?:convention|rule|policy|style)(?: here)?(?: is\b|[:,])"
    r"|^(?:rule|convention|preference)s?:|\bwe have a (?:convention|rule|policy)\b|\bsource of truth\b"
    r"|规范是|约定|规矩",
}
# These are as common in talk about the task at hand.
_SUGGESTIVE = {
    "in mind": rf"{_START}(?:remember\b|(?:keep|bear|have) in mind|fyi\b|for the record|just so you know"
    rf"|{_DONT} forget)",
    "our way": rf"{_START}(?:we|I) (?:only |all |now )?(?:use|prefer|avoid|deploy|indent|squash|rebase|target|pin"
    r"|release|require|support|write|keep|name)\b|\bwe(?:'re| are) now\b"
    rf"|{_START}we (?:{_DONT}|can'?t|shouldn'?t|should not) (?:be )?(?:us|do|commit|push|merg|support|allow|writ|put"
    r"|mock|edit|skip|ship|car|hav|want|keep|stor|run)(?:e|ing)?\b"
    r"|我们(?:团队|项目|这里)?(?:都|只|一般|已经)?(?:用|使用|不用|不使用|不支持|约定|选)",
    "correction": rf"^(?:no|nope|wrong|that'?s (?:not \w+|wrong))\b.*\bwe\b"
    rf"|^(?:no|nope)\W+(?:please )?{_DONT}\b|{_START}{_DONT}\b[^,;]*(?:[,;–—-]+ (?:we|this \w+|use|I) | because )"
    r"|\bthat(?:'?s| is) why we\b|^不对.*我们",
    "not that way": rf"{_START}{_DONT} (?:just\b|.*\b(?:directly|by hand|manually|straight)\b)|\bbetter not to\b"
    rf"|\bI {_DONT} want (?:you to|any)\b|不要直接|不要手动",
    "prohibition": rf"{_START}(?:{_DONT}|stop \w+ing)\b|\b(?:should|must) (?:always|never)\b|一定要|务必",
    "should": r"\b(?:we|you) (?:should|must)(?: not|n'?t| only| be \w+ing)\b|\b(?:should|must)(?: not|n'?t) be \w+ed\b"
    rf"|\byou (?:{_DONT} )?(?:need|have) to\b|\bwe {_DONT} need\b|\bwe (?:want|try|like) to (?:keep|avoid)\b",
    "changed": r"\bwe\b[^,]*\b(?:any ?more|no longer)\b|\bchanged my mind\b"
    r"|\bwe(?:'ve| have|'re| are)? (?:switch|mov|migrat)(?:ed|ing) (?:to|off|from|away)\b|不再|改用",
    "on purpose": r"\bwe\b.*\b(?:on purpose|deliberately|intentionally|explicitly|decided|chose)\b|\bby design\b"
    r"|\bis (?:intentional|deliberate)\b|故意|有意",
    "liking": rf"\bI(?: \w+ly)? (?:prefer|hate|dislike)\b|\bmy preference\b|\bI (?:{_DONT} )?like my "
    r"|我(?:更|不|比较)?(?:喜欢|习惯|讨厌)",
    "here": rf"(?:^|{_START}(?:{_ORDER}|we\b|no\b).*)\b(?:in|for|on) {_HERE}\b"
    rf"|\b{_HERE} (?:uses|targets|requires|is an?)\b|\bour default branch\b"
    r"|(?:这个|本|我们的?)(?:项目|仓库)|项目[里中]",
    "in general": rf"(?:{_START}{_ORDER}|\b(?:you to|important|rule)\b).*\b(?:to|for|in) (?:all )?{_OF_CODE}\b"
    rf"(?! in )|^for (?:\w+ ){{0,3}}\w+s, {_ORDER}|^comments {_OBLIGED}",
    "this tool": rf"\w*?{_TOOL}[^,.]{{0,20}}(?:,? not|, {_DONT} use|instead of|rather than) (?:with )?{_TOOL}"
    rf"|\b(?:not|{_DONT} use) {_TOOL}(?: here)?[,;] (?:use |it'?s )?{_TOOL}|(?:不要用|别用|不是) ?{_TOOL}",
    "how to": r"\b(?:tests|linter|server|app|build|migrations) (?:is|are|\w+ (?:to )?be) "
    r"(?:run|started|built) (?:with|via|using)\b|^to (?:run|start|build|deploy) .*\b(?:use|run)\b"
    r"|\bI'?m on (?:windows|linux|mac)|命令是|要用.*(?:跑|运行|启动)",
}
# For a sentence in lower case, which saves a third of the time that `re.IGNORECASE` takes. The only capital that
# they hold is "I". By whether the sentence is ASCII: then that flag changes no match, and saves more.
_PATTERNS = {
    is_ascii: {name: cues.quick_test(form.replace("I", "i"), flag) for name, form in (_OUTRIGHT | _SUGGESTIVE).items()}
    for is_ascii, flag in ((True, re.ASCII), (False, re.NOFLAG))
}
# What a sentence must hold to have one of the forms that are slowest to compile and to match.
_CLUES = {
    "whenever": lazy_pattern("when|time|before|after|,|每次|凡是"),
    "all": lazy_pattern(f"all |every |{_OBLIGED}|所有|每个"),
    "your code": lazy_pattern("you|names with"),
    "our way": lazy_pattern(r"\b(?:we|i)\b|我们"),
    "here": lazy_pattern("this |our |my |项目|仓库"),
    "in general": lazy_pattern(f"{_OF_CODE}|^for "),
    "this tool": lazy_pattern("not|t use|instead|rather|不|别"),
}
_OPENS_AN_ORDER = lazy_pattern(rf"(?:{_DONT} forget to )?{_ORDER}", re.IGNORECASE)

is_outright = _OUTRIGHT.__contains__


def is_order(sentence: str) -> bool:
    """Say whether the sentence opens as a request for a way of working does."""
    return cues.has_chinese(sentence) or bool(_OPENS_AN_ORDER.match(sentence))


@lru_cache(maxsize=32)  # a prompt's sentences are judged when it is sent, and again when it is learned from
def forms_of(sentence: str) -> tuple[str, ...]:
    lower = sentence.lower()
    return tuple(
        name
        for name, pattern in _PATTERNS[sentence.isascii()].items()
        if ((name not in _CLUES or _CLUES[name].search(lower)) and pattern.search(lower))
        or (name == "remember" and cues.TAKE_NOTE.search(sentence))
    )
