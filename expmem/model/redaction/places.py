"""Finds secrets by where they stand: in an address, a header, a cookie or the arguments of a well-known command."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from expmem.model.redaction import values
from expmem.model.redaction.finding import LONGEST, Secret, compiled, positions

# Later arguments of the same command, which may go on after a backslash.
_ARGUMENTS = r"(?:[^\n|;&`\\]|\\\r?\n|\\){0,240}?[ \t]"
_QUOTE = r"(?:\\?(?P<quote>[\"']))?"
_WORD = r"(?P<secret>(?(quote)[^\"'\n\\]{1,200}+|(?![<>|&]|(?<= )-)(?:(?![\"'`;\\])[!-~]){1,200}+))"
_ARGUMENT = _QUOTE + _WORD
_USER = r"[\w.@$/{}\\+-]{0,80}+"
_URL_STAND_IN = (
    r"[$#]\{.+\}|\$\(\w+\)|\$[A-Z_]+|\{+[\w.]+\}+|<[\w -]+>|[*.…xX]+|%[sv]|\[[\w-]+\]|[A-Z]+(?:_[A-Z]+)+"
    r"|(?i:\$?(?:your[_-]?)?(?:pass(?:word|wd)?|pwd|token))"
)
_COOKIES = r"(?i)cookies?[\"'\]*]{0,3}(?:[ \t]?[:=,][ \t*]{0,4}| )\\?[\"'`]?"
_COOKIE = r"(?P<name>[\w.-]{1,80}+)=(?:\[REDACTED\])?(?P<value>[\w%+/=.:|~-]*+)(?:; ?)?"


def _is_argument(value: str) -> bool:
    return values.is_password_in_variable(value) or (len(value) >= 4 and value.isalnum() and not value.isalpha())


def _is_strong_password(value: str) -> bool:
    """In a command that is not known, `-p` may as well give a port, a project or a database."""
    return values.is_password_in_prose(value) and bool(compiled(r"[A-Z!#$%&*@^]").search(value))


def _is_url_password(value: str) -> bool:
    return not compiled(_URL_STAND_IN).fullmatch(value)


def _is_long_and_random(value: str) -> bool:
    return len(value) >= 16 and values.is_random(value[:LONGEST])


def _is_header_value(value: str) -> bool:
    return values.is_key(value[:LONGEST]) or (len(value) >= 8 and values.is_random(value[:LONGEST]))


class _Place(NamedTuple):
    hint: str  # in lower case; the pattern is tried where this starts
    pattern: str
    is_secret: Callable[[str], bool] = _is_argument
    kind: str = "password"

    @property
    def needs_option(self) -> bool:
        return _ARGUMENTS in self.pattern or self.pattern.startswith(f"{self.hint} -")


_IN_URL = "password in a URL"
_PLACES = (
    _Place(
        "://",
        r"://[^\s/:@\[\]]{0,256}+:(?!\d{1,5}[/?#,;)\"']|//)(?P<secret>[^\s\"'`]{1,256}?)"
        r"@(?=[\w\[$<{][^\s@/]{0,255}+(?!@))",
        _is_url_password,
        _IN_URL,
    ),
    _Place("://", r"(?<!ssh)://(?P<secret>[\w-]{20,200}+)@", _is_long_and_random, _IN_URL),
    _Place(
        "://",
        r"://(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks/\d+|open\.feishu\.cn/open-apis/bot/v2/hook)"
        r"/(?P<secret>[\w/-]{20,})",
        _is_long_and_random,
        "token",
    ),
    _Place("hooks.slack", r"hooks\.slack\.com/services/(?P<secret>[A-Za-z0-9/]{20,})", _is_long_and_random, "token"),
    _Place("bearer ", r"(?i)bearer (?P<secret>[\w.~+/=|%-]{8,}+)", _is_header_value, "token"),
    _Place(
        "authorization",
        r"(?i)authorization[\\\"'\]*` \t]{0,5}(?:=>|[:=,])[\\\"'*` \t]{0,5}(?:(?:basic|token|api-?key|key|bot|ssws) )?"
        r"(?P<secret>[\w.~+/=:-]{8,}+)",
        _is_header_value,
        "token",
    ),
    _Place("identified ", r"(?i)identified (?:with \w{1,40} )?by (?=\\?[\"']|\w{0,30}\d\w{0,30};)" + _ARGUMENT),
    _Place("mysql", rf"mysql\w{{0,8}}\b{_ARGUMENTS}-p{_ARGUMENT}"),
    _Place("mariadb", rf"mariadb\b{_ARGUMENTS}-p{_ARGUMENT}"),
    _Place("curl ", rf"curl{_ARGUMENTS}(?:-[a-zA-Z]{{0,4}}[uU] ?|--(?:proxy-)?user[ =]){_QUOTE}{_USER}:{_WORD}"),
    _Place("curl ", rf"curl{_ARGUMENTS}(?:-u ?|--user[ =])[\"']?(?P<secret>[\w-]{{16,200}}+):", _is_long_and_random),
    _Place("sshpass", rf"sshpass -p ?{_ARGUMENT}"),
    _Place("redis-cli", rf"redis-cli{_ARGUMENTS}(?:-a|AUTH) {_ARGUMENT}"),
    _Place("login", rf"(?<= )login(?= -| \S{{1,80}} -){_ARGUMENTS}-p {_ARGUMENT}"),
    _Place("login", r"login\([^\n,()]{1,80}+, ?[\"'](?P<secret>[^\"'\n]{1,80}+)[\"']\)", values.is_password_in_prose),
    _Place("login", r"(?<=vault )login (?P<secret>[\w.-]++)", _is_long_and_random, "token"),
    _Place(" -u ", rf" -u{_ARGUMENTS}-[pP] {_ARGUMENT}", _is_strong_password),
    _Place("http -", rf"http{_ARGUMENTS}(?:-a|--auth) {_QUOTE}{_USER}:{_WORD}"),
    _Place("/user:", rf"(?i)/user:\S{{1,80}}+ {_ARGUMENT}", values.is_password_in_prose),
    _Place("rabbitmqctl", rf"rabbitmqctl (?:add_user|change_password) \S{{1,80}}+ {_ARGUMENT}"),
    _Place("-securestring", rf"(?i)-securestring (?:-string )?(?=[\"']){_ARGUMENT}"),
    _Place("mongo", rf"mongo(?:sh|dump|restore|export|import)?(?= )(?<![\w-]mongo){_ARGUMENTS}-p {_ARGUMENT}"),
    _Place("sql", rf"sqlcmd{_ARGUMENTS}-P ?{_ARGUMENT}"),
    _Place("sql", r"sqlplus (?:-\w )?\w{1,40}/(?P<secret>[^\s@/]{1,80}+)"),
    _Place("jdbc:", r"jdbc:oracle:\w{1,8}:\w{1,40}/(?P<secret>[^\s@/]{1,80}+)@"),
    _Place("ldap", rf"ldap(?:search|add|modify|delete|whoami|passwd){_ARGUMENTS}-w {_ARGUMENT}"),
    _Place("mosquitto_", rf"mosquitto_[ps]ub{_ARGUMENTS}-P {_ARGUMENT}"),
    _Place("ssh-keygen", rf"ssh-keygen{_ARGUMENTS}-[NP] {_ARGUMENT}"),
    _Place("zip ", rf"zip{_ARGUMENTS}-P {_ARGUMENT}"),
    _Place("7z ", rf"7z{_ARGUMENTS}-p{_ARGUMENT}"),
    _Place("openssl ", rf"openssl{_ARGUMENTS}(?:-k |-pass(?:in|out|word)? pass:){_ARGUMENT}"),
    _Place("smbclient", rf"smbclient{_ARGUMENTS}-U {_QUOTE}{_USER}%{_WORD}"),
    _Place("htpasswd", rf"htpasswd -(?=\w{{0,4}}b)(?:\w{{0,4}}n\w{{0,4}}|\w{{1,5}} \S{{1,80}}) \S{{1,80}} {_ARGUMENT}"),
    _Place("echo ", rf"echo (?:-n )?{_ARGUMENT}\\?[\"']? ?\| ?(?:sudo -S|[^\n|]{{0,120}}--(?:password-)?stdin)"),
    _Place("echo ", rf"echo {_QUOTE}\w{{1,40}}:{_WORD}\\?[\"']? ?\| ?(?:sudo )?chpasswd"),
)
_BY_HINT = {hint: [place for place in _PLACES if place.hint == hint] for hint in (place.hint for place in _PLACES)}
# A character that every place of the hint holds. Most texts lack it, and one character is quicker to look for.
_SIGNS = {"://": "/", "hooks.slack": "/", "/user:": "/", "jdbc:": "@", "@tcp(": "@", "cookie": "=", "echo ": "|"}
_SIGNS |= {"authorization": "z", "rabbitmqctl": "q", "sql": "q", "-securestring": "-"}
_HINTS = [(_SIGNS.get(hint, ""), hint) for hint in (*_BY_HINT, "cookie", "@tcp(")]
# Most texts hold no option, and are spared the search for the commands that need one.
_HINTS_WITHOUT_OPTIONS = [
    (sign, hint)
    for sign, hint in _HINTS
    if hint not in _BY_HINT or not all(place.needs_option for place in _BY_HINT[hint])
]


def find(text: str, lower: str) -> Iterator[Secret]:
    has_option = " -" in text or ("\t" in text and "\t-" in text)
    for sign, hint in _HINTS if has_option else _HINTS_WITHOUT_OPTIONS:
        if sign not in lower or hint not in lower:
            continue
        for place in _BY_HINT.get(hint, ()):
            yield from _at(place, text, lower)
        if hint == "cookie":
            yield from _cookies(_COOKIES, hint, text, lower)
        elif hint == "curl ":
            yield from _cookies(rf"curl{_ARGUMENTS}-b \\?[\"']?", hint, text, lower)
        elif hint == "@tcp(":
            yield from _go_addresses(text)


def _at(place: _Place, text: str, lower: str) -> Iterator[Secret]:
    done = 0
    for position in positions(place.hint, lower):
        if position >= done and (match := compiled(place.pattern).match(text, position)):
            done = match.end()
            value = match["secret"].rstrip(".,")  # these belong to the sentence
            if value and place.is_secret(value) and (place.kind == _IN_URL or not values.is_stand_in(value[:LONGEST])):
                yield Secret(match.start("secret"), match.start("secret") + len(value), place.kind)


def _cookies(opening: str, hint: str, text: str, lower: str) -> Iterator[Secret]:
    """Settings such as `theme=dark` stay."""
    done = 0
    for position in positions(hint, lower):
        if position >= done and (header := compiled(opening).match(text, position)):
            done = header.end()
            while cookie := compiled(_COOKIE).match(text, done):
                done, value = cookie.end(), cookie["value"][:LONGEST]
                named = compiled(r"(?i)sess|sid|auth|token").search(cookie["name"]) and _is_header_value(value)
                if (named or _is_long_and_random(value)) and not values.is_stand_in(value):
                    yield Secret(*cookie.span("value"), "cookie")


def _go_addresses(text: str) -> Iterator[Secret]:
    """Go's MySQL driver takes `user:password@tcp(host)`, without a scheme."""
    for position in positions("@tcp(", text):
        match = compiled(r"\w:([^\s\"'`:]+)\Z").search(text, max(position - 80, 0), position)
        if match and _is_url_password(match[1]):
            yield Secret(*match.span(1), _IN_URL)
