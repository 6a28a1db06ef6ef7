"""Finds the value that belongs to a telling name, in configuration, code, prose or a table."""

from collections.abc import Iterator
from typing import NamedTuple

from expmem.model.redaction import names, values
from expmem.model.redaction.finding import LONGEST, Secret, compiled
from expmem.model.redaction.names import Meaning, Name

_CLOSE = r"(?:(?!'s )\\?[\"'`]|[*_\]]){0,4}+"  # what ends a quoted or emphasised name
_TYPE = r"(?:: ?[&\w.\[\]<>?' |]{1,30}?| string|\[\d{0,4}\])"
_ENGLISH = (
    r"(?:,[a-z ]{1,30}+,| (?:for|FOR|of|on|to|in|at)(?: [\w.@%'/`-]{1,40}+){1,5}?)?"
    r"(?:(?: (?:is|was|are|will be|should be|has been)|'s)(?: now| still| just| currently)?"
    r"(?: (?:set|changed|reset|rotated|updated) to)?:?| (?:(?:set|changed|reset) )?to:?|:| =| --(?:body|value))(?=\s)"
)
_CHINESE = (
    r" ?(?:已经?|都|就|也|还|应该|现在|默认|统一|[被我]){0,2}"
    r"(?:[是为為]|(?:修?改|设置?|重置|换|更新)[成为]了?|用的?是?|如下)[:：]?"
)
_NEXT_LINE = r"(?: [>|]-?\r?\n| ?\r?\n(?=[ \t]{0,30}+(?:[\"'][^\n:]{6,200}+|[\w+/=!@#-]{6,200}+)(?:\r?\n|\Z)))"
# What joins a name to its value. The group that matches names the syntax.
_LINK = (
    r"(?P<markup>[\"']?,?\s{1,40}+[\"']?value[\"']?(?:=|: ?)|</key>\s{0,40}+<string>"
    r"|[\"']?(?: \w{1,20}+=\"[^\"\n]{0,40}+\"){0,3}>(?=[^<\n]{1,200}+</|<!\[CDATA))"
    rf"|(?P<declaration>{_TYPE} ?= ?(?=[\"'`]))"
    rf"|{_CLOSE}(?: ?[(（][^()（）\n]{{1,30}}[)）]{_CLOSE}(?=[:：]))?"
    r"(?:(?P<assignment>[ \t]{0,30}+(?:=>|:=|:-(?=[^ ])|(?:\?\??|\|\|)=|<-|[!=]==?(?= ?[\"'])|=(?!=)|:(?!:)|[：＝])"
    rf"(?:(?<=:){_NEXT_LINE})?)"
    r"|(?P<argument>\((?=[\"'])|\)? ?(?:\|\||\?\?|or) (?=[\"'])|(?<=[\"']), ?(?=[\"'][^\"'\n]{5,200}+[\"'] ?\)))"
    rf"|(?P<prose>{_ENGLISH}|{_CHINESE}| {{0,30}}+\|| (?:->|[-–—→])(?= ))"
    r"|(?P<space>(?=[ \t])|(?<=[^\x00-\x7f])))"
)
_BARE = r"(?:(?![\"'`\\]|</|\]\]>|[,;&][\w.-]{1,30}[=:]|;[A-Z][a-z]{1,15} \w{1,15}=|&&)[!-~])"
_VALUE = (
    r"(?:(?<=[:：])(?:\*\*|[*_]_?(?=\s)))?[ \t]{0,30}+(?P<bold>\*\*(?=[^*\s]{1,200}+\*\*))?(?:<!\[CDATA\[)?"
    r"(?:(?:[bruN@]|SecretStr\(|\[\]byte\(|String::from\()?\\?(?P<quote>[\"'`“‘「])"
    rf"(?P<quoted>(?:(?!\\?(?P=quote))[^\n”’」]){{1,{LONGEST}}}+)|(?P<bare>{_BARE}{{1,{LONGEST}}}+))"
)
_ANNOTATION = r": (?:[A-Z][a-z]{2,}+\d*+)+[A-Z][a-z]{2,}+(?: =|[,;)])"  # `token: Token2022Account = …`
_USER_NAMES = ("账号", "账号/", "用户名", "用户名/", "user/", "name/", "login/")
_AFTER_USER = (
    r"(?:(?: ?[=:] ?[(\[]|\()[\"'][^\"'\n]{0,60}[\"'], ?[\"']"
    r"|(?:\**[:：]\**| are| is|[是为=]) ?[`\"']?[\w.@-]{1,40}+(?:`? / `?|[/:]))([!#-&(-_a-~]{6,80}+)"
)
_BEFORE_NAME = r"(?<!\S)[`\"']?([^\s`\"']{6,80}+)[`\"']? (?:as|is) (?:the|your|my) (?:\w+ )?\Z"


class _Pair(NamedTuple):
    """A name with the value after it, and the text round them."""

    name: Name
    before: str
    link: str
    syntax: str | None
    quote: str | None
    value: str
    after: str

    @property
    def is_flag(self) -> bool:
        return self.link in (" ", "=") and bool(compiled(r"(?<![\w-])--?[\w.-]*\Z").search(self.before))

    @property
    def is_variable(self) -> bool:
        """`NAME=value`, as a shell reads it."""
        return self.name.word.isupper() and self.link == "="

    @property
    def is_assigned(self) -> bool:
        return self.syntax in ("assignment", "declaration", "markup") or self.is_flag

    @property
    def is_in_brackets(self) -> bool:
        return not self.quote and self.after.startswith((",", ")"))


def find(text: str, lower: str) -> Iterator[Secret]:
    done = 0
    for name in names.find(text, lower):
        if name.start < done:
            continue
        if secret := _value_after(text, name) or _password_nearby(text, name):
            done = secret.end
            yield secret
        else:
            yield from _column_below(text, name)


def _value_after(text: str, name: Name) -> Secret | None:
    link = compiled(_LINK).match(text, name.end)
    if not link or not (match := compiled(_VALUE).match(text, link.end())):
        return None
    start, end = match.span("quoted" if match["quote"] else "bare")
    if end - start < (5 if name.is_password or name.meaning is Meaning.SECRET else 10):
        return None
    value = match["quoted"] or _trimmed(match["bare"].partition("**")[0] if match["bold"] else match["bare"], name)
    pair = _Pair(
        name,
        before=text[max(name.start - 80, 0) : name.start],
        link=text[name.end : match.start("quote") if match["quote"] else start],
        syntax=link.lastgroup,
        quote=match["quote"],
        value=value,
        after=text[start + len(value) : end + 40],
    )
    if not (_is_password(pair) if name.is_password else _is_key(pair)) or _is_reference(pair):
        return None
    if end - start == LONGEST and (rest := compiled(rf"{_BARE}*+").match(text, end)):
        return Secret(start, rest.end(), name.kind)
    return Secret(start, start + len(value), name.kind)


def _trimmed(value: str, name: Name) -> str:
    """The value without the punctuation of the sentence or the code round it."""
    if not name.is_password and name.meaning is not Meaning.SECRET:
        value = compiled("[,;]").split(value)[0]
    value = value.removesuffix("**") if value.count("*") == 2 else value
    while value:
        opener = {")": "(", "]": "[", "}": "{", ">": "<"}.get(value[-1])
        if value[-1] not in ".,;:|" and (not opener or opener in value):
            break
        value = value[:-1]
    return value


def _is_reference(pair: _Pair) -> bool:
    if values.is_stand_in(pair.value) or (pair.before.endswith(":") and pair.link == ":"):  # a part of an ARN
        return True
    if not pair.quote and compiled(_ANNOTATION).match(pair.link + pair.value + pair.after):
        return True
    shell = (pair.is_variable or pair.is_flag) and not pair.is_in_brackets and not pair.value.endswith("(")
    return pair.quote in (None, "`") and not shell and values.is_code(pair.value)


def _is_password(pair: _Pair) -> bool:
    """The surer the name and the syntax are, the less the value has to look like a password."""
    if pair.name.meaning is Meaning.MAYBE_PASSWORD and not pair.is_flag:
        is_verb = pair.syntax == "space" or pair.link.endswith(" to ")
        return not is_verb and not pair.value.isdigit() and values.is_password_in_prose(pair.value)
    if pair.is_variable and not pair.is_in_brackets:
        return values.is_password_in_variable(pair.value)
    if _is_literal(pair):
        return values.is_plain_password(pair.value)
    return values.is_password(pair.value) if pair.is_assigned else values.is_password_in_prose(pair.value)


def _is_literal(pair: _Pair) -> bool:
    """Only the password itself can stand here, never a variable or the next word of a sentence."""
    if pair.quote:
        if pair.syntax == "space":
            return pair.is_flag or pair.name.word.isupper()
        return pair.syntax != "argument" and "|" not in pair.link and (pair.quote != "`" or pair.is_assigned)
    if pair.syntax == "markup":
        return not compiled(r"[\"'].*>").fullmatch(pair.link)  # in HTML, the text of an element is a label
    if pair.link == "=":
        return not pair.is_in_brackets
    is_yaml = (
        pair.link == ": "
        and not pair.name.word.istitle()
        and compiled(r"(?:\A|\n)[ \t-]*[\w.-]*\Z").search(pair.before)
        and compiled(r"[ \t]*(?:[\r\n#]|\Z)").match(pair.after)
    )
    return bool(is_yaml and compiled(r"[a-z-]+").fullmatch(pair.value))


def _is_key(pair: _Pair) -> bool:
    name, value = pair.name, pair.value
    if name.meaning is Meaning.SECRET and pair.is_variable:
        return values.is_password_in_variable(value)
    if name.meaning is Meaning.SECRET and pair.quote and pair.is_assigned:
        return values.is_key(value) or (values.is_plain_password(value) and not values.is_label(value))
    if name.meaning in (Meaning.SECRET, Meaning.KEY):
        if pair.is_assigned:
            return values.is_key(value)
        return values.is_random_key(value) and not values.is_label(value)
    if name.meaning is Meaning.MAYBE_KEY and pair.is_assigned:
        if name.word.isupper() and name.word != "KEY":
            return values.is_key(value)
        # A UUID may be a key, but `build-2024-a1b2c3d` is not.
        has_random_part = compiled(r"[A-Za-z0-9+]{12}|[!@#$%^&*(\[{]|\S{32}|[a-z][A-Z]\d|\d[a-z][A-Z]").search(value)
        return bool(has_random_part) and values.is_random_key(value)
    # Hashes and ids have letters of one case, and few of them follow "key=" in an address or a variable.
    if not compiled(r"[\w+/=-]{20,}").fullmatch(value) or not values.is_random(value):
        return False
    mixed_case = value not in (value.lower(), value.upper())
    return mixed_case or pair.is_flag or pair.is_variable or pair.before.endswith(("?", "&"))


def _password_nearby(text: str, name: Name) -> Secret | None:
    """Finds the password in `auth=("bob", "…")`, `credentials: bob / …` and "use … as the password"."""
    if name.word.lower().startswith(("auth", "cred")) or text.endswith(_USER_NAMES, 0, name.start):
        match = compiled(_AFTER_USER).match(text, name.end)
    elif name.meaning is Meaning.PASSWORD:
        match = compiled(_BEFORE_NAME).search(text, max(name.start - 100, 0), name.start)
    else:
        return None
    if not match:
        return None
    value = _trimmed(match[1], name._replace(meaning=Meaning.PASSWORD))
    if not values.is_password_in_prose(value) or value.isdigit() or values.is_stand_in(value) or values.is_code(value):
        return None
    return Secret(match.start(1), match.start(1) + len(value), "password")


def _column_below(text: str, name: Name) -> Iterator[Secret]:
    """Finds the secrets in the column of a Markdown table that the name heads."""
    if text.find("|", name.end, name.end + 31) < 0:
        return
    header = compiled(r"[*` ]{0,30}+\|[^\n]{0,200}+\n[ |:]{1,8}-[ |:-]{2,400}+\r?\n").match(text, name.end)
    if not header or name.meaning is Meaning.BARE_KEY:
        return
    column = text[max(name.start - 200, 0) : name.start].rpartition("\n")[2].count("|")
    is_secret = values.is_password_in_prose if name.is_password else values.is_random_key
    position = header.end()
    # A row of dashes starts another table, which has a header of its own.
    while row := compiled(r" {0,8}\|(?![ |:]{0,8}-[ |:-]{2,400}+\r?\n)[^\n]*\n?").match(text, position):
        position, cells = row.end(), row[0].split("|", column + 1)
        value = cells[column].strip(" *`\r\n") if column < len(cells) else ""
        if name.meaning is Meaning.MAYBE_PASSWORD and value.isdigit():  # a count of tests
            continue
        if len(value) <= LONGEST and is_secret(value) and not values.is_stand_in(value) and not values.is_code(value):
            start = row.start() + sum(len(cell) + 1 for cell in cells[:column]) + cells[column].index(value)
            yield Secret(start, start + len(value), name.kind)
