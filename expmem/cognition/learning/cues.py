"""The English and Chinese words that show whether a sentence is meant to last."""

import re

from expmem.model.patterns import lazy_pattern
from expmem.retrieval.language.tokens import content_terms

HAN = lazy_pattern("[\u3400-\u9fff]")


def has_chinese(text: str) -> bool:
    return not text.isascii() and bool(HAN.search(text))  # the pattern is slow to compile


def any_of(english: str, chinese: str = "") -> re.Pattern[str]:
    """Return a pattern for whole English words, or Chinese ones anywhere."""
    whole = rf"(?<![a-z0-9_-])(?:{english})(?![a-z0-9_-])"
    return lazy_pattern(f"{whole}|{chinese}" if chinese else whole, re.IGNORECASE)


def quick_test(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Return a pattern whose `search` only says whether there is a match that does not begin inside an English word.

    It steps from word to word, where `re` would try every alternative at every letter.
    """
    return lazy_pattern(rf"\A(?a:\w++|\W)*?(?:{pattern})", flags)


FROM_NOW_ON = (
    r"from (?:now|here|today|this point) on(?:wards?| out)?|from now(?=,)|(?:going|moving) forward|henceforth"
    r"|in (?:the )?future|for (?:the future|future reference)(?=[,:]| \w)|next time"
)
# "登录以后" is "after logging in": only at the start of a clause does the word mean "from now on".
LASTING = any_of(
    FROM_NOW_ON,
    r"(?:(?<!\w)|(?<=[你请们那住]))(?:以后|往后|下次)"
    r"|(?<=文件|代码|测试|注释|信息|文档|项目|接口)以后|今后|从现在(?:开始|起)|从今(?:以后|往后|天起)",
)
ALWAYS = any_of(
    r"always|every ?time|each time|any ?time|whenever|by default", "总是|始终|一律|统一|每次|凡是|默认|一直"
)
NEVER = any_of(r"never|ever|under (?:any|no) circumstances", "永远|千万|绝对|绝不|禁止|严禁|从来|任何时候")
REMEMBER = any_of(
    r"remember|(?:keep|bear|have) in mind|note that|fyi|for the record|just so you know", "记住|记得|牢记"
)
PASSING = any_of(
    r"for (?:now|today|the moment|the time being|this one)|(?:just )?this (?:time|once)|right now|at the moment"
    r"|today(?! on)|tonight|this week|temporar(?:il)?y(?! (?:file|dir|folder))|yet|until|in this case|just here"
    r"|(?:for|in|on|during) (?:the rest of )?this (?:\w+ )?(?:task|pr|session|conversation|chat|change|commit|fix|run"
    r"|branch|step|ticket|demo|spike|prototype|experiment|file|function|test|script|refactor|migration)"
    r"|this (?:file|function|method|class|line|variable|folder|directory|branch|script)"
    r"|while (?:we|i|you)(?:'re|'m| are| am)? (?:debug|test|investigat|work)\w*",
    "暂时|暂且|临时(?!文件|目录)|这次|这一次|本次|今天(?!起)|目前先|现在先|先(?:不|别)|这个(?:任务|文件|函数|目录)|再说",
)
HEDGE = any_of(
    r"maybe|perhaps|wonder(?:ing)?|not sure|i guess|what if|suppose|imagine|hypothetically|kidding|used to|why not"
    r"|never ?mind",
    "也许|或许|(?<!尽)可能|假如|假设",
)
# These borrow a rule's words to tell what happens or has happened, or to ask for something to be recalled.
RECOUNTS = any_of(
    r"(?:I|we) (?:always|never) (?:get|see|hit|forget|miss|seem|struggle|manage|understand|know|(?:run|bump) into)"
    r"|(?:I|we|you) (?:always|never) (?:ran|got|did|had|made|saw|said|told|wrote|built|sent|took|gave|went|found)"
    r"|(?<!if )(?<!when )(?<!unless )(?:it|they) (?:hang|fail|crash(?:es)?|break|times? out)s?(?=\W*$)"
    r"|^remember (?:where|what|how|who|why)",
    "(?:总是|始终|一直)(?:遇到|碰到|忘|没有?)",
)
# "I told you to fix the test" asks again for one task, where "I told you to use pnpm" repeats a rule.
ASKS_AGAIN = lazy_pattern(
    r"\b(?:told you to|(?:as|like) I said,?) (?!use )\w+ (?:it|th(?:e|at|is|ose|ese)(?: \S+){0,2})\W*$",
    re.IGNORECASE,
)
HEADS_RULES = any_of(rf"{FROM_NOW_ON}|remember|rules?|conventions?|preferences?", "以后|今后|记住|规则|规范|约定|规矩")
EVERYWHERE = any_of(
    r"(?:all|any|every|across)(?: of)?(?: my| our)? (?:projects?|repos?|repositor(?:y|ies)|codebases?)",
    "(?:所有|任何|每个)的?(?:项目|仓库)",
)
DENIAL = any_of(
    r"not|no(?![,.!])|never|avoid|stop|quit|without|instead of|rather than|over|\w+n't|dont|cannot",
    "而不是|不是|不要|不用|不能|不许|不准|不再|禁止|严禁|避免|(?<![分区特类级识性])别",
)

_PRONOUN = lazy_pattern(
    r"\b(?:them|(?<=\w )it(?!'s| a (?:habit|rule))|(?:do|apply|follow) (?:that|this))\b", re.IGNORECASE
)
_EMPTY_WORDS = any_of(
    r"want|need|please|ok(?:ay)?|again|sure|make|way|like|one|thanks?|do|don'?t|exceptions?|rule|just|only|use"
    r"|though|fine",
    "不要|别|再|这样|那样|这么|那么|这个|这一?点|做|干|写|都|请|了|要",
)
# "Add to AGENTS.md that …", "make a note that …"
TAKE_NOTE = lazy_pattern(
    r"(?:(?i:add|put|save|write|note|update|record)\b.{0,30}\b(?:(?!README|CHANGELOG)[A-Z]+\.md|your memory|to memory)"
    r"|(?i:make a note|memori[sz]e))(?: to say| so| but make sure)?(?: that\b|:)\s*"
)


def leans_on_last_sentence(sentence: str) -> bool:
    """Say whether the sentence only says how long the one before it holds, or needs it to be understood."""
    rest = sentence
    for marker in (LASTING, ALWAYS, NEVER, REMEMBER, PASSING, HEDGE):
        rest = marker.sub(" ", rest)
    if rest == sentence:
        return False
    # Of "always end them with…" a verb is all that stands before the pronoun.
    before = _PRONOUN.split(rest)[0] if _PRONOUN.search(rest) else None
    is_dangling = before is not None and len(content_terms(_EMPTY_WORDS.sub(" ", before))) <= 1
    return is_dangling or not content_terms(_EMPTY_WORDS.sub(" ", rest))
