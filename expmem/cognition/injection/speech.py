"""Tells what a sentence does: ask, request, narrate or look back. The patterns are model-written."""

import re

from expmem.cognition.learning.cues import any_of
from expmem.model.patterns import lazy_pattern

_LEAD_IN = (
    r"^\W*(?:(?:ok(?:ay)?|yes|yeah|good|great|perfect|excellent|sure|alright|now|next|first|then|so|but|and|also"
    r"|actually|btw)\W+)*"
)
_NARRATION = lazy_pattern(
    rf"{_LEAD_IN}(?:let['’]s|i['’]ll|i will|i['’]m (?:going to|now)|i(?: also| still)? need to|i should"
    r"|i (?:see|understand)(?: the \w+| now)?\W*$|(?:check|look|runn|read|search|updat|fix|add)ing (?:at |for )?the\b"
    r"|you['’]re (?:absolutely )?right\W*$|(?:catch|point|question|idea|noted|understood|got it)?\W*$)"
    r"|\blet me\b|^now (?:add|update|run|fix|check|remove)\b"
    r"|^(?:好的?[，。]?)?(?:现在|接下来|首先|然后)?(?:让我|我来|我先|我将|我会|我需要)",
    re.IGNORECASE,
)
_REQUEST = lazy_pattern(
    rf"{_LEAD_IN}(?:(?:can|could|would|will) (?:you|we)|please|let['’]?s|i(?: want|['’]d like| would like) (?:you )?to"
    r"|add|address|build|change|check|commit|create|delete|deploy|explain|find|fix|generate|give|help|implement|look"
    r"|make|merge|move|pull|push|read|refactor|remove|rename|review|run|show|try|update|write) |^(?:请|帮我|麻烦|把)",
    re.IGNORECASE,
)
_ASKS_A_FAVOUR = any_of("(?:can|could|would|will) you", "帮我")
_CONSTRAINT_OR_REASON = any_of(
    r"always|never|must|only|don['’]?t|do not|instead of|because|remember|note that|from now on",
    "总是|一律|必须|只能|不要|不能|而不是|因为|记住|以后",
)
_QUESTION = lazy_pattern(
    rf"(?:{_LEAD_IN}|[.,:!] +)(?:(?:what|which|where|who|whose|why|how)\b|when (?:is|was|are|do|does|did|will)\b"
    r"|(?:do|did|does|is|are|was|were|have|has) (?:we|i|you|the|our|my|there)\b)|\b(?:remind|tell) me\b"
    r"|什么|哪|多少|多久|怎么|是否|谁|几[点号个次]|告诉我",
    re.IGNORECASE,
)
_LOOKS_BACK = any_of(
    r"yesterday|earlier|previously|the other day|(?:last|previous) (?:time|week|month|session|conversation|chat)"
    r"|(?:days?|weeks?|months?) ago|(?:do )?you (?:remember|recall)|remind me|did (?:we|i)"
    r"|(?:what|how|why|where) .{5,80} again|me again|(?:we|i|you) (?:had|used|discussed|decided|agreed|said|told)"
    r"|we already",
    "昨天|上次|上周|之前|以前|还记得|说过|讨论过",
)
_CAUSE = any_of(
    r"because|root cause|caused by|due to|the (?:\w+ )?(?:issue|problem|bug|cause|fix) (?:is|was)", "因为|原因|导致"
)
# "This project" is the same in every conversation, and "this branch" is not.
_AT_HAND = any_of(
    r"(?:this|these|those)(?! (?:project|repo|repository|codebase|app|service|package|machine|team|year|month|week)\b)",
    "这(?!个?(?:项目|仓库))",
)
_FOLLOWS_UP = any_of(
    rf"{_LEAD_IN}(?:but|hmm+|if)|would(?:n['’]t)?|could(?:n['’]t)?|that(?=\W*$)|here|now|still|so far", "刚才|现在"
)
_WORK_UNDER_WAY = any_of(
    r"(?:this|the|current|my|our) (?:\w+ )?(?:branch|pr|pull request|mr|merge request)"
    r"|(?:last|latest|previous) (?:commits?|changes?|session)|(?:pr|review|open|new) comments?|work so far"
    r"|where (?:we|you|i) (?:left|stopped)",
    "(?:这个|当前|该|本) ?(?:分支|PR)|(?:上一?[次个]|最近|最后)的?(?:提交|改动|修改)|评审意见",
)
_PRONOUN = any_of("it|this|that|them|these|those", "它|这个|那个|一下")
_FAULT = any_of(r"errors?|fail\w*|exceptions?|crash\w*", "错误|报错|失败|异常")


def ends_in_question_mark(text: str) -> bool:
    return text.rstrip().endswith(("?", "？", "吗"))


def is_question(text: str) -> bool:
    """Say whether the text asks for a fact. "Can you fix it?" does not."""
    is_request = _REQUEST.search(text) or _ASKS_A_FAVOUR.search(text)
    return bool(_QUESTION.search(text)) or (ends_in_question_mark(text) and not is_request)


def is_narration(sentence: str) -> bool:
    """Say whether an agent only agrees, or announces its next step."""
    return bool(_NARRATION.search(sentence)) and not _CONSTRAINT_OR_REASON.search(sentence)


def is_bare_request(sentence: str) -> bool:
    """Say whether a user only asks for some work, with no constraint or reason."""
    return bool(_REQUEST.search(sentence)) and not _CONSTRAINT_OR_REASON.search(sentence)


def looks_back(text: str) -> bool:
    return bool(_LOOKS_BACK.search(text))


def points_at_hand(text: str) -> bool:
    """Say whether the text speaks of something that only its own conversation shows."""
    return bool(_AT_HAND.search(text))


def names_work_under_way(text: str) -> bool:
    return bool(_WORK_UNDER_WAY.search(text))


def follows_up(question: str) -> bool:
    """Say whether a question is about the work in hand, or about what might be."""
    return points_at_hand(question) or bool(_FOLLOWS_UP.search(question))


def leans_on_a_pronoun(text: str) -> bool:
    return bool(_PRONOUN.search(text))


def gives_a_cause(text: str) -> bool:
    return bool(_CAUSE.search(text))


def names_a_fault(text: str) -> bool:
    return bool(_FAULT.search(text))
