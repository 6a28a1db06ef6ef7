"""Finds keys and tokens that their issuers gave a form of their own."""

from collections.abc import Iterator

from expmem.model.redaction import values
from expmem.model.redaction.finding import LONGEST, Secret, compiled

_API_KEY = (
    r"sk-[\w-]{16,}|(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Z0-9])|AIza[\w-]{30,}|(?:LTAI|AKID)[A-Za-z0-9]{12,}"
    r"|(?:[sr]k_(?:live|test)_|sk_|whsec_|gsk_|xai-|pplx-|r8_|lin_api_|pcsk_|sb_secret_|lsv2_(?:pt|sk)_)"
    r"[A-Za-z0-9]{16}\w*|(?:GOCSPX-|nvapi-|tvly-|tskey-|PMAK-|NRAK-|xkeysib-|sq0csp-|AGE-SECRET-KEY-1)[\w-]{20,}"
    r"|SG\.[\w-]{16,64}\.[\w-]{16,}"
)
_TOKEN = (
    r"(?:gh[pousr]_|hf_|npm_|do[opr]_v1_|shp(?:at|ca|pa|ss)_|sbp_|ntn_|pul-|rubygems_|dp\.(?:pt|st|sa)\.)"
    r"[A-Za-z0-9]{20,}|(?:github_pat_|gl(?:pat|rt|dt|ptt)-|glsa_|pypi-Ag|ya29\.|hv[sb]\.|dckr_pat_|figd_|sq0atp-"
    r"|pscale_(?:tkn|pw)_|sntry[su]_|ATATT3)[\w=-]{20,}|(?:xox[a-z]|xapp-\d)-[A-Za-z0-9-]{10,}|dapi[a-f0-9]{32}\b"
    r"|eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*"
)
_KNOWN = rf"(?P<key>{_API_KEY})|{_TOKEN}"
_TELEGRAM = r"(?<!\d)\d{8,10}:AA[\w-]{33}"
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[\s>\"',+]|\\[nr])*+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{0,200}+))++"
    r"(?:[^-]{0,100}+-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----)?"
    r"|-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY-----[\w\s+/=\\.]{1,100}+-----END [A-Z0-9 ]{0,30}PRIVATE KEY-----"
)
# Turns the characters of keys into "x" and all others into spaces, so that one fast search finds every long word.
_MASK = bytes(ord("x" if bytes([byte]).isalnum() or byte in b"_-." else " ") for byte in range(256))
_LONG_WORD = b"x" * 15


def find(text: str) -> Iterator[Secret]:
    if "PRIVATE KEY" in text:
        yield from (Secret(*block.span(), "private key") for block in compiled(_PRIVATE_KEY).finditer(text))
    mask = text.encode("ascii", "replace").translate(_MASK) + b" "
    end = 0
    while (start := mask.find(_LONG_WORD, end)) >= 0:
        end = mask.find(b" ", start)
        yield from _in_word(text, start, end)


def _in_word(text: str, start: int, end: int) -> Iterator[Secret]:
    before = text[start - 1 : start]
    if before == ":" and (token := compiled(_TELEGRAM).search(text, max(start - 11, 0), end)):
        yield Secret(*token.span(), "token")
    if before == "\\" and text[start] in "nrt":
        start += 1
    while 0 <= start < end:
        if (key := compiled(_KNOWN).match(text, start, end)) and _is_issued(key[0]):
            yield Secret(*key.span(), "API key" if key["key"] else "token")
            start = key.end()
        start = text.find(".", start, end) + 1 or end  # a key may follow a full stop without a space


def _is_issued(key: str) -> bool:
    """Tells keys from samples such as `sk-xxxxxxxx` and names such as `sk-learn-pipeline-helpers`."""
    if compiled(r"(?i)x{8}|your[_-]|example$").search(key):
        return False
    if key.startswith(("AKIA", "ASIA", "xox", "eyJ")):
        return True
    return values.is_random(key[:LONGEST]) or bool(
        compiled(r"(?=[A-Za-z]{0,20}\d|[a-z]{16})[A-Za-z0-9]{16}").search(key)
    )
