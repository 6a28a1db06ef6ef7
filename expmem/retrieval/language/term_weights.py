"""Weighs each term by how much it tells about a prompt's topic. The lists are model-written."""

import re

from expmem.model.patterns import lazy_pattern
from expmem.retrieval.language.tokens import is_cjk, is_function_term, terms

# A weight, and the terms that match the word.
TopicWord = tuple[float, set[str]]

# Thanks, assent and urging on.
_FILLER_WORDS = """
    ok okay k yes yeah yep yup sure nope thanks thank thx ty cheers please pls hi hello hey bye sorry great good nice
    cool fine perfect awesome excellent lgtm sounds looks go ahead continue proceed carry keep going done got right
    exactly correct agreed alright wait hmm oh ah now let lets try sense makes lot much well next morning really
    understood appreciate nevermind
    好的 好吧 好了 谢谢 多谢 感谢 继续 可以 没问题 明白 收到 知道 不错 很好 辛苦 你好 是的 对的 再见 稍等 等等 没事
    就这样 试试 一下 帮我 给我 麻烦 什么 怎么 怎样 如何 为什么 哪里 哪个 这个 那个 我们 你们 是否 是不是 有没有
    能不能 应该 需要 一个 现在 多久 多少 多长 几点 哪些 哪种 怎么办 怎么样 时候 之前 之后 以前 以后
    记得 请问 一般 到底 了解 算了 搞定 非常 帮助 开始
"""
# Words of any conversation with a coding agent.
_COMMON_WORDS = """
    add answer anything ask back bad best better big bit call change check code come create day different easy end
    error even every everything example explain fail file find first fix function get give happen help idea implement
    issue kind know last like line list little long look make many mean method move name need never always new old one
    open part people place problem program project put question quick read remove return run say see seem set short
    show simple small something start still stop take tell thing think three time today two type update use value
    want way without work write wrong year
    代码 文件 问题 函数 错误 使用 修改 添加 实现 运行 解释 告诉 看看 今天 东西 事情 项目 方法 可能 没有 不要
    不是 已经 因为 所以 但是 如果 然后 还是 或者 进行 通过 一些 这些 这样 里面 简单 区别 意思 之间
"""
# Chinese characters that are mostly words of their own, and say little.
_FILLER_CHARACTERS = frozenset("会要能做用有个不想该得到给让说看去来里上下为对从再又很太好几哪啥谁怎嗯哦")
_WEIGHTS = dict.fromkeys(terms(_COMMON_WORDS), 0.3) | dict.fromkeys(terms(_FILLER_WORDS), 0.0)
# ERR_OSSL_EVP_UNSUPPORTED, fetch_user_profile, fetchUserProfile, EADDRINUSE, TS2345. Not ENOENT or KeyError.
_IDENTIFIER = re.compile(
    r"\b(?:[A-Za-z][A-Za-z0-9]*+(?:_[A-Za-z0-9]++)++|[a-z]{2,}+(?:[A-Z][a-z0-9]++)++|E[A-Z]{8,}+|[A-Z]{1,5}+\d{3,}+)\b",
    re.ASCII,
)
# Filler words that also name a language, a tool or a keyword, where the words around them show that.
_ALSO_NAMES = "go|next|make|let|try|wait|continue|nice|yes|done|ok|k"
_ALSO_NAME_TERMS = frozenset(terms(_ALSO_NAMES))
_USED_AS_NAME = lazy_pattern(
    rf"""`(?:{_ALSO_NAMES})\b
    | (?<=[a-z]\ )(?-i:Go|Next|Make)\b                                   # a capital in mid-sentence
    | (?<=[\u3400-\u9fff])\ ?(?:go|next|make)\b | \b(?:go|next|make)(?=\ ?[\u3400-\u9fff])
    | (?:(?<=\bin\ )|(?<=\bwith\ )|(?<=\buse\ )|(?<=\busing\ )|(?<=\bwhich\ )|(?<=\bof\ ))(?:go|next|make)\b
    | \b(?:go|next|make)(?=\.(?:js|mod|sum|work|config)\b|\ v?\d+\.\d
        |\ (?:versions?|builds?|tests?|vet|mod|modules?|toolchain|lint|targets?|dev|config|router|generate|fmt)\b)
    """,
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)


def identifiers(text: str) -> set[str]:
    """Returns the terms of error codes and of names from code, which two texts hardly share by chance."""
    return {terms(name)[-1] for name in _IDENTIFIER.findall(text)}


def topic_words(text: str) -> list[TopicWord]:
    """Returns the words and Chinese characters that tell what the text is about.

    A character is matched by a pair that holds it, since nothing says where a Chinese word begins.
    """
    words: dict[str, TopicWord] = {}
    all_terms = terms(text)
    used = () if _ALSO_NAME_TERMS.isdisjoint(all_terms) else _USED_AS_NAME.findall(text)
    names = {term for name in used for term in terms(name)}
    for place, term in enumerate(all_terms):
        if is_function_term(term) or not any(map(str.isalnum, term)):
            continue
        if not is_cjk(term):
            is_short = len(term) == 1 or (term.isdigit() and len(term) == 2)
            words[term] = (1.0 if term in names else _WEIGHTS.get(term, 0.3 if is_short else 1.0), {term})
        elif len(term) == 1 and term not in _FILLER_CHARACTERS:
            pairs = {near for near in all_terms[max(place - 1, 0) : place + 2] if len(near) == 2 and is_cjk(near)}
            weight = min((_WEIGHTS.get(pair, 1.0) for pair in pairs), default=1.0) / 2
            pairs = {pair for pair in pairs if not any(map(is_function_term, pair))}
            known_weight, known_pairs = words.get(term, (0.0, set()))
            words[term] = (max(weight, known_weight), known_pairs | (pairs or {term}))
    return [(weight, matching) for weight, matching in words.values() if weight]
