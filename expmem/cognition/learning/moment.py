"""Sentences that have the form of a rule, and yet speak only of the task at hand."""

import re

from expmem.cognition.learning import cues
from expmem.model.patterns import lazy_pattern

_KINDS = (
    # A rule's word in another sense.
    r"^(?:never|always) (?:seen|heard|been|had|got|the same)\b|\byou never know\b|\b(?:can|could) always\b"
    r"|(?:'m|'re|\bam|\bare|\bkeep|\bbe) (?:going|moving) forward\b|\b(?:going|moving) forward with\b"
    r"|从来(?:不知道|没)|绝对(?:是|没|路径|值)|千万(?:级|条|行)|(?:按照?|根据|之前|刚才)约定|下次\w{1,4}(?:是|在)(?:周|星期|下|明|\d)",
    # A task on a program that is to do something always or never, or a question put as an order.
    r"^(?:change|update|fix|modify|edit|set|configure|make|get|tell) (?:the|this|that|our|my) .*"
    r"\b(?:to|so(?: that)? \w+) (?:always|never)\b"
    r"|^(?:explain|check|verify|confirm|see|find out|tell me|figure out) (?:why|whether|if|how|that)\b",
    # A task that is done once, in the whole project.
    r"^(?:update|run|check|format|lint|sort|bump|add an?) "
    r"(?!.*\b(?:with|using|via|before|after|when|always|never|not)\b)"
    r".*\b(?:in|for|to) this (?:repo|repository|project|code ?base)\W*$"
    r"|^(?!.*(?:每次|一律|总是|始终|都要|必须|记住)).*(?:一下\W*$|把.*统一[成为到])",
    # Leave to go on, or a call to stop.
    r"^(?:just )?go ahead\b|^no more (?:changes|edits|questions|tries|attempts)\b|(?:别|不要)再\w{1,2}了",
    # How things stand, or where a thing is.
    r"\b(?:is|are) (?:still |currently )?(?:down|broken|red|green|failing|offline|back up)\W*$"
    r"|\b(?:told you|I said),? (?:that )?(?:the|it|this)\b[\w ]*(?:\bis|\bare|'s) (?:in|at|on|under)\b"
    r"|说过?了，?[\w ]{1,8}在(?!.*(?:不要|别|要))",
    # What the agent has done, or is to do with it.
    r"^you (?:just )?(?:\w+[^e]ed|ran|made|wrote|did|broke) [^.]*\bwithout (?:asking|checking)\b"
    r"(?!.*(?:\bnever|n't|\bnot|\balways|\bstop|\bagain|\bnext time)\b)"
    r"|^\w+ (?:any|every)thing you(?:'ve)? (?:\w+[^e]ed|did|ran|wrote)\W*$|^(?:re-?)?run .* again\W*$"
    r"|^(?:don'?t|do not) think\b.*\bI\b|你刚才?说",
    # What happens each time.
    r"^(?:whenever|(?:every|each) time) [^,]*\b(?:crashes|fails|hangs|breaks|freezes|times out)\W*$"
    r"|每次.*(?:[\d几十半两]\s*个?(?:分钟|小时|秒)|都会?(?:卡|失败|报错|崩|超时)\w?)\W*$",
)
_OF_THE_MOMENT = lazy_pattern("|".join(_KINDS), re.IGNORECASE)
# The user's own plans and complaints bind nobody, whatever time they name.
_A_PLAN = lazy_pattern(
    r"^(?:next time|in (?:the )?future),? I(?:'ll| will| might| may| plan| hope| want to|'d like to) (?!not\b)"
    r"|^(?:下次|以后)我(?:自己|来|再|会)|\btomorrow\b|明天|为啥|怎么(?:每次|总是|又)",
    re.IGNORECASE,
)
_ALSO_LASTS = cues.any_of(r"from now on|in (?:the )?future", "以后|今后|从现在")


def is_about_the_moment(sentence: str) -> bool:
    return bool(_A_PLAN.search(sentence) or (_OF_THE_MOMENT.search(sentence) and not _ALSO_LASTS.search(sentence)))
