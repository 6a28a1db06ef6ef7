"""Tells a secret from what may stand in its place: code, a placeholder or a description."""

from expmem.model.redaction.finding import compiled

_SAMPLE = 64  # characters that are enough to tell what a longer value is made of
# Names of algorithms, types and sizes, whose digits say nothing of a secret.
_TERM = (
    r"(?i)(?<![a-z0-9])(?:(?:base|sha3?|md|aes|rsa|utf|u?int|float|[hre]s|ed|secp|argon|pbkdf|oauth|pkcs"
    r"|chacha|poly|blake|crc|ipv|tls|ssl|http|uuidv?|iso|rfc|bip|fido|ec|auth|web|varchar|bytes|ecdsa)[-#]?"
    r"(?:[0-8]|12|16|20|32|39|58|62|64|128|192|256|384|509|512|1305|2048|4096|8601|25519)(?:id|[kr]1|url)?(?!\d)"
    r"|(?:[uif](?:16|32|64|128)|s3|v\d)(?![a-z\d])|x\.?(?:509|25519)|p-?(?:256|384)|b64"
    r"|\d[\d+-]{0,8}(?:bit|byte|char|digit|word|hour|day|min)[a-z]*|1password|k8s|2fa|e2e|i18n)"
)
_STAND_IN = (
    r"(?i)^(?:\$(?:env:\w+|\d)$|\$\(|[$#%]?\{\{|[$#]\{|%\w+%$|%[-\d.]*[a-z]$|%\(\w+\)|<%|<\?|\{[a-z_][a-z_.]*\d?\}$"
    r"|<[a-z][a-z _./|-]*\d{0,3}[a-z _-]*>|\[[a-z _-]+\]$|\([a-z _-]+\)$|(?:\.{1,2}|~)/|[a-z]:[\\/]|--?[a-z-]+$"
    r"|enc[(\[]|!(?:vault|secret|ref|sub|env)$|o\([\w ^*+]+\)$|arn:|vault:|env:|file:)|\$\{\w+[}:.]|\{[a-z_.]{3,}(?:!r|\[\w+\])?\}|\[redacted|://|\*{3}|\.{3}|…|x{5}|^\W+$|^(.)\1+$"
    r"|(?<![a-z])(?:your|example|placeholder|redacted|dummy|fake|mock|sample|change[_-]?(?:me|this)|replace|todo|xxx)"
)
_VARIABLE = r"\$(?:[A-Z_][A-Z0-9_]*|[a-z_]+(?:[A-Z][a-z]+)*\d?)(?:$|[-.\[:/])|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+$"
_PATH_OR_NUMBER = (
    r"(?:/[\w.@-]+)+/?$|[\w./@-]+\.(?:[jt]sx?|py|go|rs|rb|java|md|txt|json|ya?ml|toml|env|pem|key|p12|sh|html|pdf)\b"
    r"|\d{4}-\d\d-\d\d|v?\d+\.\d|#\d+$|[\d.]+[a-zA-Z]{1,2}$"
)
# What is said of a password, where the password itself could stand.
_ORDINARY = (
    r"(?i)(?:pass(?:word|wd|phrase)?|pwd?|secrets?|tokens?|keys?|user(?:name)?|str(?:ing)?|text|bool(?:ean)?|true|false"
    r"|null|nil|none|empty|blank|unset|default|value|number|integer|bytes|object|varchar|hash|hidden|invalid|incorrect"
    r"|wrong|unknown|prompt|input|here|test|plain(?:text)?|[bs]crypt|mandatory|optional|sensitive|strong|random|env"
    r"|config|field|error|always|never|vault|keychain|stdin|same|email|login|the|an?|is|are|be|to|of|for|in|or|and|not"
    r"|passwort|senha|wachtwoord|parola|no|too|must|with|from|enter|new|confirm|reset|forgot|\w{3,}(?:ed|ing|able|tion))"
)


def is_stand_in(value: str) -> bool:
    """A variable, a template, a mask, a path or a word such as `changeme` stands in for the secret."""
    if _is_base64_key(value) or _is_hex_key(value):  # by chance, one may start with a slash or hold "xxx"
        return False
    return bool(
        compiled(_STAND_IN).search(value) or compiled(_VARIABLE).match(value) or compiled(_PATH_OR_NUMBER).match(value)
    )


def _is_hex_key(value: str) -> bool:
    return bool(compiled(r"(?i)(?:0x)?(?=.*[a-f])(?=.*\d)[a-f\d]{16,}").fullmatch(value))


def _is_base64_key(value: str) -> bool:
    return bool(compiled(r"(?=.*[A-Z].*[A-Z])[A-Za-z0-9+/]{24,}=*").fullmatch(value)) and is_random(value)


def is_random(value: str) -> bool:
    """Random text keeps switching between digits and cases, and little of it can be pronounced."""
    value = value[:_SAMPLE]
    if _is_hex_key(value):
        return True
    if compiled(r"[a-z]{16,}|[A-Z]{16,}").fullmatch(value):
        return bool(compiled(r"(?i)[^aeiouy]{6}").search(value))
    value = compiled(_TERM).sub("-", value) if len(value) < 16 or not value.isalnum() else value
    pieces = compiled(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+").findall(value)
    switches = len(pieces) - len(compiled(r"[A-Za-z0-9]+").findall(value))
    noise = [piece for piece in pieces if not _is_word(piece)]
    size = sum(map(len, noise))
    return switches >= 3 and len(noise) >= 4 and size >= 8 and size >= 0.45 * sum(map(len, pieces))


def _is_word(piece: str) -> bool:
    if len(piece) <= 3:
        return piece.lower() in ("get", "set", "key", "api", "new", "for", "the", "not", "and", "id", "to", "is", "of")
    return bool(compiled(r"(?i)(?![a-f]+$)(?!.*(?:[^aeiouy]{5}|q[^u]|[jzx][^aeiouyptc]))(?=.*[aeiouy])").match(piece))


def is_code(value: str) -> bool:
    """Without quotes round it, this is a call, an index, an attribute or the name of a variable."""
    if compiled(r"[\w.]+\((?:[a-z]+[_.][a-z_.]+)?\)?|\w+(?:Private|Public|Secret)Key").fullmatch(value):
        return True
    value = compiled(_TERM).sub("x", value)
    if compiled(r"[)\]}][A-Za-z0-9#@$%^]|\w[#@%^]").search(value):
        return False
    if compiled(r"[&*!@$:(\[\]]*[A-Za-z_]+(?:(?<=[a-z]{3})\d)?!?(?:[(\[{,;|]|<[A-Za-z&\[(])").match(value):
        is_generated = value != value.lower() and is_random(value)
        return not is_generated and not compiled(r"[A-Z][a-z]+[(\[{]\d{3}").match(value)
    if member := compiled(r"[&*!@(]*[A-Za-z_$]\w*(?:(?:[?!]?\.|->|::)[A-Za-z_]\w*)+(?=$|[(\[<,;)!?])").match(value):
        return not any(len(part) > 11 and is_random(part) for part in member[0].split("."))
    name = r"[&*@:]?_*[A-Za-z]++(?:_++[A-Za-z]*+|[Vv]?\d(?![a-z\d])[A-Za-z]*+)*+(?=$|[(\[])"
    if not (found := compiled(name).match(value)) or is_random(found[0]):
        return False
    return bool(compiled(r"^[&*@:]|_|^[a-z]{2,}[A-Z][a-z]{2}|^(?:pass(?:word|wd)?|pwd?|secret)\d$").search(found[0]))


def is_password(value: str) -> bool:
    """The value is no word and no description, so even a sentence must mean it as the password."""
    if len(value) < 6 or " " in value or not value.isascii():
        return False
    if value.isdigit():
        return True
    rest = compiled(_TERM).sub("", value[:_SAMPLE])
    if not compiled(r"[A-Za-z]").search(rest):
        return False
    return bool(compiled(r"\d|[!#$%&*+@^]\w|\w[#$%@^]").search(rest)) or is_random(value)


def is_plain_password(value: str) -> bool:
    """The value passes where only a password can stand, so words will do unless they speak of one."""
    if is_password(value):
        return True
    if len(value) < 5 or not value.isascii() or compiled(_TERM).match(value) or compiled(r"^\W|[\\:(\[]").search(value):
        return False
    words = compiled(r"[A-Z]?[a-z]+|[A-Z]+").findall(value)
    if " " in value and not compiled(r"[a-z]+(?: [a-z0-9]+){2,}").fullmatch(value):
        return False
    return bool(words) and not any(compiled(_ORDINARY).fullmatch(word) for word in words)


def is_password_in_variable(value: str) -> bool:
    """After `DB_PASSWORD=` even `my-secret-pw` is the password, though `secret` alone is a sample."""
    if compiled(r"[A-Za-z][\w-]{7,}").fullmatch(value):
        return not all(compiled(_ORDINARY).fullmatch(word) for word in compiled("[_-]").split(value))
    return is_plain_password(value)


def is_password_in_prose(value: str) -> bool:
    """A capital tells `Blue-Sky-42` from a description such as `rotated-every-90-days`."""
    return is_password(value) and (not is_label(value) or bool(compiled(r"[A-Z][a-z]+[-_.].*\d\d").match(value)))


def is_random_key(value: str) -> bool:
    return len(value) >= 12 and " " not in value and value.isascii() and is_random(value)


def is_key(value: str) -> bool:
    """The value is random, or a password that is not also the name of something, as `tls-cert-2024` is."""
    if len(value) < 10 or " " in value or not value.isascii():
        return False
    if is_random(value):
        return True
    return is_password(value) and not value.isdigit() and not is_label(value) and not is_code(value)


def is_label(value: str) -> bool:
    """Words and numbers joined by dashes, dots or the like, as in `test-token-123`, or the name of a type or a test."""
    part = r"(?:[A-Za-z]++\d{0,4}+|\d{1,8}+[a-z]?+)"
    joined = compiled(rf"@?{part}(?:[-_./:=]{{1,2}}{part})++").fullmatch(value)
    return bool(joined or compiled(r"Test[A-Z_]|(?:[A-Z][a-z]++\d?){3,}$|[\w.+-]+@[a-z-]+\.[a-z.]+$").match(value))
