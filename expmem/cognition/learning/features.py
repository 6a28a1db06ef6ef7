"""What the classifier sees of a sentence. Changing anything here, or in the cues, calls for new training."""

from itertools import pairwise

from expmem.cognition.learning import cues
from expmem.cognition.learning.commands import TOOLS
from expmem.cognition.learning.cues import any_of
from expmem.cognition.learning.forms import forms_of
from expmem.model.patterns import lazy_pattern

_TOKEN = lazy_pattern(
    r"`[^`]+`|(?<!\w)'[^' ]+'(?!\w)|\"[^\"]+\"|[\u3400-\u9fff]|[-@.]*[A-Za-z0-9_][A-Za-z0-9_'./-]*|[,:，：]"
)
_NAME = lazy_pattern(r"^[`'\"@.-]|[_/]|\w\.\w|[a-z][A-Z]")
# Groups of words let a few examples stand for many.
_GROUPS = {
    "lasting": cues.LASTING,
    "always": cues.ALWAYS,
    "never": cues.NEVER,
    "remember": cues.REMEMBER,
    "denial": cues.DENIAL,
    "we": any_of("we|our|we're|we'll|we've", "我们|咱们|团队"),
    "you": any_of("you|your|you're", "你"),
    "must": any_of("should|must|shouldn't|ha(?:ve|s) to|needs? to", "必须|应该|都要|一定要|务必"),
    "all": any_of("all|every|any|each|everything|everywhere", "所有|每个|全部|任何"),
    "here": any_of(r"(?:this|our|the) (?:repo|repository|project|codebase|machine|team)", "项目|仓库|电脑"),
    "this": any_of("this|that|it|these|those|there", "这个|那个|这里|刚才"),
    "instead": any_of(r"instead|rather than|, not|anymore|no longer", "而不是|，不是|改用|不再|别再"),
    "meant": any_of("on purpose|deliberate(?:ly)?|intentional(?:ly)?|by design|decided|chose", "故意|有意|特意"),
    "told": any_of("told you|i said|you keep|how many times", "说过|说了|又用"),
    "liking": any_of("prefer|preference|hate|dislike|rather", "喜欢|习惯|讨厌"),
    "norm": any_of("conventions?|rules?|policy|style|standards?|guidelines?", "规范|约定|规则|规矩"),
    "process": any_of(
        r"commit\w*|push\w*|branch\w*|merg\w+|rebas\w+|prs?|pull requests?|lint\w*|format\w*|tests?|changelog|deploy\w*"
        r"|dependenc\w+|migrations?|ci|install\w*|releases?|main|master|prod|production|staging|ask(?:ing)?"
        r"|repl(?:y|ies)"
        r"|answers?|respon(?:d|ses)|summar\w+",
        "提交|推送|分支|合并|测试|依赖|部署|发布|格式化|迁移|问我|回答|回复",
    ),
    "code": any_of(
        r"(?:function|method|variable|argument|parameter|attribute|import|module|comment|docstring|annotation|decorator"
        r"|constant|type|hint|exception|statement|block|string|quote|tab|space|semicolon|emoji|component|interface"
        r"|script|export|identifier|name|helper|handler|file|mock|assert|assertion|enum|struct)s?|class(?:es)?|naming"
        r"|indent\w*|prefix\w*|suffix\w*|\w+case|code",
        "函数|方法|变量|参数|注释|注解|缩进|命名|类型|导入|异常|前缀|后缀|代码|引号",
    ),
    "product": any_of(
        r"(?:user|button|page|screen|modal|dialog|form|field|list|popup|endpoint|customer|order|item|menu|banner|app"
        r"|click|show|display|return|redirect|send|render|cart|account|payment|request|value)s?|login|ui|visible",
        "用户|按钮|页面|弹窗|列表|显示|返回|点击|跳转|订单|字段|登录",
    ),
    "fault": any_of(r"fail\w*|crash\w*|broken?|breaks|bug|wrong|still|hangs?|freez\w+", "报错|失败|崩溃|超时|卡住"),
}


def features_of(sentence: str) -> set[str]:
    """Return the sentence's words and pairs of words, its opening, and its groups of words alone and in pairs."""
    words = ["^", *map(_word, _TOKEN.findall(sentence))]
    groups = [name for name, pattern in _GROUPS.items() if pattern.search(sentence)]
    groups += [kind for kind in ("<tool>", "<name>") if kind in words]
    groups += [f"<{form}>" for form in forms_of(sentence)]
    found = {*words[1:], *map(" ".join, pairwise(words)), " ".join(words[:3])}
    return found | {f"[{one} {other}]" for place, one in enumerate(groups) for other in groups[place:]}


def _word(token: str) -> str:
    token = token.rstrip(".") or token
    if token.lower() in TOOLS:
        return "<tool>"
    if _NAME.search(token):
        return "<name>"
    return "<number>" if token[0].isdigit() else token.lower().replace("'", "")
