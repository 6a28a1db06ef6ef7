"""Finds the names that announce a secret, and says how sure each is."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from expmem.model.redaction.finding import compiled, positions


class Meaning(Enum):
    PASSWORD = auto()
    MAYBE_PASSWORD = auto()  # `pass` and `pw`, which also mean other things
    SECRET = auto()
    KEY = auto()  # `api_key`, `token`
    MAYBE_KEY = auto()  # `stripe_key`, `redis_auth`
    BARE_KEY = auto()  # `key`, which mostly names an entry of a map


class Name(NamedTuple):
    word: str  # the telling part as it is written: `PASS` of `DB_PASS_2`
    start: int
    end: int
    meaning: Meaning

    @property
    def is_password(self) -> bool:
        return self.meaning in (Meaning.PASSWORD, Meaning.MAYBE_PASSWORD)

    @property
    def kind(self) -> str:
        return "password" if self.is_password else "API key"


_HINTS = ("pass", "pw", "psk", "secret", "token", "key", "auth", "cred", "salt")
_ASSIGNED_HINTS = ("sessi", "sig=", "signature=")  # these count only before a "="
_CHINESE_HINTS = ("密", "口令", "令牌", "秘钥", "私钥", "授权码", "凭证")
_NAME = (
    r"(?i)(?P<word>pass(?:word|wd|phrase|code)?|pwd?|psk|secret|token|key|auth|cred(?:ential)?s?|sess(?:ion)?id"
    r"|sig(?:nature)?|(?-i:SALT)|密[码碼钥鑰]|口令|令牌|[秘私]钥|授权码|凭证)"
    r"(?:[_-]?(?:prod(?:uction)?|dev|staging|test|live|base|value|data|old|new|b64|hex|primary|secondary|\d{1,2})){0,2}"
    r"(?:(?![a-z0-9])|(?<=[^\x00-\x7f]))"
)
_PASSWORD_WORDS = ("password", "passwd", "passphrase", "passcode", "pwd", "psk", "密码", "密碼", "口令")
_PASSWORD_PREFIX = r"(?:db|user|admin|root|bind|require|store|key|smtp|mail|ssh|ftp|sql|redis|proxy|auth)[_.-]?\Z"
_KEY_PREFIX = (
    r"(?:api|access|secret|private|priv|account|auth|sign(?:ing)?|encryption|master|licen[sc]e|app|subscription|shared"
    r"|client|consumer|admin|hmac|aes|jwt)[ _.-]?\Z"
)
# These make a key or a token an identifier that anyone may see.
_PUBLIC_TOKEN_PREFIX = (
    r"(?:page|next|continuation|cursor|sync|cancel\w*|resume|pagination|change|idempotency|lock|contract)[ _.-]?\Z"
)
_PUBLIC_KEY_PREFIX = (
    r"(?:cache|sort|primary|foreign|partition|range|row|hash|unique|idempotency|dedup\w*|public|pub|publishable|site"
    r"|host|object|s3|storage|routing|lookup|index|map|group|shard|lock|item|record|entity|project|issue|message|gpg"
    r"|page|next|cursor|request|trace|query|file|blob|node|state|commit|build|job|task|event|order|websocket|restore"
    r"|translation|flag|mon|tur|hot)[ _.-]?\Z"
)
_SUFFIX = (
    r"(?:_(?!(?:IDS?|NAME|FILE|PATH|DIR|UR[LI]|ARN|HASH|SHA\d*|DIGEST|FINGERPRINT|ADDR(?:ESS)?|MINT|CONTRACT|TYPE|ALG\w*"
    r"|REGEX|PATTERN|CHARS|PREFIX|HEADER|FIELD|POLICY|VERSION|FORMAT|PUBLIC|ENDPOINT|RESET|REF)(?![A-Z]))[A-Z\d]{1,20}+)"
    r"{1,2}(?==)"
)
_LESS_SURE = {
    Meaning.PASSWORD: Meaning.MAYBE_PASSWORD,
    Meaning.SECRET: Meaning.MAYBE_KEY,
    Meaning.KEY: Meaning.MAYBE_KEY,
}


def find(text: str, lower: str) -> Iterator[Name]:
    hints = _HINTS + _ASSIGNED_HINTS * ("=" in text) + _CHINESE_HINTS * (not text.isascii())
    for position in sorted([position for hint in hints if hint in lower for position in positions(hint, lower)]):
        if (match := compiled(_NAME).match(text, position)) and (meaning := _meaning(text, match)):
            # `DB_PASS_REPLICA` is a password too, though a less sure one.
            if meaning in _LESS_SURE and match[0].isupper() and (rest := compiled(_SUFFIX).match(text, match.end())):
                yield Name(match["word"], position, rest.end(), _LESS_SURE[meaning])
            else:
                yield Name(match["word"], position, match.end(), meaning)


def _meaning(text: str, match: re.Match[str]) -> Meaning | None:
    word = match["word"].lower()
    before = text[max(match.start() - 16, 0) : match.start()].lower()
    if word in _PASSWORD_WORDS:
        return Meaning.PASSWORD
    if word in ("pass", "pw"):
        if compiled(_PASSWORD_PREFIX).search(before) or (match[0].isupper() and before.endswith("_")):
            return Meaning.PASSWORD
        starts_word = match[0].istitle() or not compiled(r"[a-z]\Z").search(before)
        return Meaning.MAYBE_PASSWORD if starts_word else None
    if word == "secret":
        return Meaning.SECRET
    if word == "token":
        return None if compiled(_PUBLIC_TOKEN_PREFIX).search(before) else Meaning.KEY
    if word == "key":
        if not compiled(r"[a-z0-9][ _.-]?\Z").search(before):
            return Meaning.BARE_KEY
        if compiled(_KEY_PREFIX).search(before):
            return Meaning.KEY
        if compiled(_PUBLIC_KEY_PREFIX).search(before):
            return None
        return Meaning.BARE_KEY if before.endswith(" ") else Meaning.MAYBE_KEY
    if word.startswith("sig"):  # only that of a signed address lets its reader in
        return Meaning.KEY if before.endswith(("?", "&", "amz-", "goog-")) else None
    if word.startswith("sess"):  # `sessionid=` is a cookie, but `sessionId` is a field of many logs
        return Meaning.KEY if text.startswith("=", match.end()) and "Id" not in match[0] else None
    return Meaning.MAYBE_KEY if word.startswith(("auth", "cred", "salt")) else Meaning.KEY
