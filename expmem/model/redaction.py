"""Takes credentials out of text. Standard library only; every pattern runs in linear time."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

MARK = "[REDACTED]"

# Not \b: Chinese text touches a key without a space.
_START = r"(?<![A-Za-z0-9_-])"
_VALUE = r"(?P<secret>[!#-&(-+\--:<-\[\]-_a-~]{6,4096})"  # printable ASCII up to a quote, comma or semicolon
_ASSIGN = r"\\?[\"']?[ \t]{0,4}(?:=>|:=|[:=：])[ \t]{0,4}\\?[\"'`]?"
_PASSWORD = r"(?:password|passwd|passphrase|密码|口令)"
_KEY = r"(?:(?:api|access|secret|private|account|auth|signing)[_ -]?key|secret|token|密钥|令牌)"
_REFERENCE = re.compile(r"^[$%<{\[(*~/]|^\./|\w[(\[]|^[A-Za-z_]\w*(\.[A-Za-z_]+)+\W*$|^[A-Z]+(_[A-Z0-9]+)+\W*$|://")


def _literal(value: str) -> bool:
    """False for what stands in for a secret: a variable, a call, a path or a placeholder."""
    return not _REFERENCE.search(value)


def _password_like(value: str) -> bool:
    return _literal(value) and bool(re.search(r"[A-Za-z]", value) and re.search(r"\d|[!#$%&*+@^].", value))


def _key_like(value: str) -> bool:
    return len(value) >= 12 and _password_like(value)


def _random_like(value: str) -> bool:
    """Tells `sk-` keys from names such as `sk-learn-pipeline-helpers`."""
    return bool(re.search(r"[A-Za-z0-9]{16}", value) or re.search(r"\d.*\d|[A-Z].*[A-Z]", value))


class _Rule(NamedTuple):
    kind: str
    hints: tuple[str, ...]  # the pattern is compiled and run only on text that holds one of these
    pattern: str
    applies: Callable[[str], bool] = bool


_RULES = (
    _Rule(
        "private key",
        ("private key",),
        r"(?P<secret>-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:[\s>\"',+]|\\[nr])*+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*+))++"
        r"(?:[^-]{0,100}+-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----)?"
        r"|-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY-----[^-]{1,100}+-----END [A-Z0-9 ]{0,30}PRIVATE KEY-----)",
    ),
    _Rule("API key", ("sk-",), _START + r"(?P<secret>sk-[A-Za-z0-9_-]{16,})", _random_like),
    _Rule(
        "API key",
        ("akia", "asia", "aiza", "ltai", "k_live_", "k_test_", "whsec_", "gsk_", "xai-", "sg."),
        _START + r"(?P<secret>(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[A-Za-z0-9_-]{30,}|LTAI[A-Za-z0-9]{12,}"
        r"|(?:[sr]k_(?:live|test)_|whsec_|gsk_|xai-)[A-Za-z0-9]{16,}|SG\.[A-Za-z0-9_-]{16,64}\.[A-Za-z0-9_-]{16,})",
    ),
    _Rule(
        "token",
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox", "hf_", "npm_", "pypi-", "ya29."),
        _START + r"(?P<secret>(?:gh[pousr]_|hf_|npm_)[A-Za-z0-9]{20,}|(?:github_pat_|glpat-|pypi-Ag|ya29\.)"
        r"[A-Za-z0-9_-]{20,}|xox[a-z]-[A-Za-z0-9-]{10,})",
    ),
    _Rule("token", ("eyj",), _START + r"(?P<secret>eyJ[A-Za-z0-9_-]{8,}+\.[A-Za-z0-9_-]{8,}+\.[A-Za-z0-9_-]*)"),
    _Rule("token", ("hooks.slack.com",), r"hooks\.slack\.com/services/(?P<secret>[A-Za-z0-9/]{20,})"),
    _Rule("token", ("bearer ",), r"(?i)bearer (?P<secret>[A-Za-z0-9._~+/=-]{12,})", _random_like),
    _Rule("token", ("authorization",), rf"(?i)authorization{_ASSIGN}(?:basic|token) {_VALUE}", _literal),
    _Rule(
        "password in a URL",
        ("://",),
        r"://[^\s/:@\[\]]{0,256}:(?!\d{1,5}[/?#,;)\"'])(?P<secret>[^\s\"'`]{1,256}?)@(?=[\w\[][^\s@/]{0,255}+(?!@))",
        lambda value: not re.fullmatch(r"\$\{\w+\}|\$[A-Z_]+|\{+\w+\}+|<[\w -]+>|\*+|\[REDACTED\]", value),
    ),
    _Rule("password", ("passw", "secret"), rf"(?:PASSWORD|PASSWD|SECRET)=[\"']?{_VALUE}", _literal),
    _Rule(
        "password",
        ("passw", "passphrase", "密码", "口令"),
        rf"(?i){_PASSWORD}(?:{_ASSIGN}| is [\"'`]?|[是为] ?|(?<=--password) ){_VALUE}",
        _password_like,
    ),
    _Rule(
        "API key",
        ("key", "secret", "token", "密钥", "令牌"),
        rf"(?i){_KEY}(?:{_ASSIGN}| is [\"'`]?|[是为] ?|(?:(?<=--token)|(?<=--api-key)) ){_VALUE}",
        _key_like,
    ),
)
_HINTS = [(hint, rule) for rule in _RULES for hint in rule.hints]


def redact(text: str) -> tuple[str, list[str]]:
    """The text without its credentials, and the kinds that were found."""
    found: list[str] = []
    lower = text.lower()
    for rule in dict.fromkeys([rule for hint, rule in _HINTS if hint in lower]):
        if (clean := _apply(rule, text)) != text:
            text = clean
            found.append(rule.kind)
    return text, list(dict.fromkeys(found))


def _apply(rule: _Rule, text: str) -> str:
    def hide(match: re.Match[str]) -> str:
        secret = match["secret"].rstrip(".")  # a full stop belongs to the sentence
        if not rule.applies(secret):
            return match[0]
        start = match.start("secret")
        return text[match.start() : start] + MARK + text[start + len(secret) : match.end()]

    return re.sub(rule.pattern, hide, text)


def redact_json(data: Any) -> tuple[Any, list[str]]:
    """Redact every string in JSON data."""
    found: list[str] = []

    def clean(value: Any) -> Any:
        if isinstance(value, str):
            value, kinds = redact(value) if len(value) >= 8 else (value, [])
            found.extend(kinds)
        elif isinstance(value, dict):
            return {name: clean(item) for name, item in value.items()}
        elif isinstance(value, list | tuple):
            return [clean(item) for item in value]
        return value

    return clean(data), list(dict.fromkeys(found))


def redaction_warnings(kinds: Iterable[str]) -> list[str]:
    return [f"redacted before saving: {kind}" for kind in kinds]
