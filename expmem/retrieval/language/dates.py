"""Finds the periods that a query names, in English or Chinese: "last Tuesday", "in March", "上周"."""

import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import NamedTuple


class Period(NamedTuple):
    """The time from `start` up to but not including `end`, in seconds since 1970."""

    start: float
    end: float


_Days = tuple[date, date]
_Parser = Callable[[re.Match[str], date], list[_Days]]

# A month or day named without its year may be in any of the last few.
_YEARS_BACK = 8
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_COUNTS = {"a": 1, "两": 2, "天": 7, "日": 7} | {
    word: number
    for words in (
        ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
        "一二三四五六七八九十",
    )
    for number, word in enumerate(words, 1)
}
_UNITS = {"天": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month", "年": "year"}
_NAMED = {
    "today": ("day", 0), "this morning": ("day", 0), "yesterday": ("day", 1), "last night": ("day", 1),
    "day before yesterday": ("day", 2), "今天": ("day", 0), "昨天": ("day", 1), "昨晚": ("day", 1), "前天": ("day", 2),
    "今年": ("year", 0), "去年": ("year", 1), "前年": ("year", 2),
}  # fmt: skip

_ENGLISH_HINT = re.compile(rf"\d|day|week|month|year|night|morning|{'|'.join(_MONTHS)}")
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
# "may", "march" and a number can be ordinary words. Alone, they are a date only if the phrase ends with them.
_PHRASE_ENDS = (
    r"(?=\s*(?:$|[^\w\s%+*/x.,-]|[.,](?!\w))| (?:and|or|but|when|while|that|which|we|i|you|he|she|they|it|the|a|an"
    r"|my|our|was|were|did|had|for|on|at|with|about|before|after|to|until|by|from|according|last|this)\b)"
)
_NOT_A_VERB = rf"(?:(?!may\b|march\b)|(?=\w+{_PHRASE_ENDS}))"
_PART_OF_A_YEAR = "start|beginning|end|middle|half|quarter|q[1-4]|spring|summer|autumn|fall|winter|months?|weeks?|rest"
_COUNT = r"(?P<count>\d{1,3}|a|one|two|three|four|five|six|seven|eight|nine|ten)"
_UNIT = r"(?P<unit>day|week|month|year)s?\b"
_ZH_NUMBER = r"\d{1,3}|[一两二三四五六七八九十]{1,3}"
_ZH_UNIT = r" ?个?(?P<unit>天|周|星期|礼拜|月|年)"


def periods(query: str, now: datetime) -> list[Period]:
    """Returns the periods that the query names. Days begin at midnight in the time zone of `now`."""
    text = query.lower()
    found: list[_Days] = []
    # Most queries name no time, and then no pattern has to be compiled.
    english, chinese = (
        _ENGLISH_PATTERNS if _ENGLISH_HINT.search(text) else [],
        [] if text.isascii() else _CHINESE_PATTERNS,
    )
    for pattern, parse in english + chinese:
        for match in re.finditer(pattern, text, re.ASCII):
            try:
                found += parse(match, now.date())
            except (ValueError, OverflowError):  # 31 February is only words
                continue
        text = re.sub(pattern, "|", text, flags=re.ASCII)
    return [Period(*(datetime.combine(day, time(), now.tzinfo).timestamp() for day in days)) for days in found]


def _number(word: str) -> int:
    if word in _COUNTS:
        return _COUNTS[word]
    if word[:3] in _MONTHS:
        return _MONTHS.index(word[:3]) + 1
    tens, ten, ones = word.partition("十")
    return _COUNTS.get(tens, 1) * 10 + _COUNTS.get(ones, 0) if ten else int(word)


def _month_start(year: int, month: int) -> date:
    years, months = divmod(month - 1, 12)
    return date(year + years, months + 1, 1)


def _calendar_unit_ago(unit: str, count: int, today: date) -> _Days:
    """Returns the calendar day, week, month or year that lies `count` before the present one."""
    match _UNITS.get(unit, unit):
        case "day":
            return today - timedelta(count), today - timedelta(count - 1)
        case "week":
            monday = today - timedelta(today.weekday() + 7 * count)
            return monday, monday + timedelta(7)
        case "month":
            return _month_start(today.year, today.month - count), _month_start(today.year, today.month - count + 1)
    return date(today.year - count, 1, 1), date(today.year - count + 1, 1, 1)


def _parse_date(match: re.Match[str], today: date) -> list[_Days]:
    named = match.groupdict()
    if named.get("named_year"):
        years = [today.year - _NAMED[named["named_year"]][1]]
    else:
        years = [int(named["year"])] if named.get("year") else [today.year - back for back in range(_YEARS_BACK)]
    if not named.get("month"):
        return [(date(years[0], 1, 1), date(years[0] + 1, 1, 1))]
    firsts = [date(year, _number(named["month"]), 1) for year in years]
    if not named.get("day"):
        return [(first, _month_start(first.year, first.month + 1)) for first in firsts]
    days = [first + timedelta(_number(named["day"]) - 1) for first in firsts]
    return [(day, day + timedelta(1)) for day, first in zip(days, firsts, strict=True) if day.month == first.month]


def _parse_named_day_or_year(match: re.Match[str], today: date) -> list[_Days]:
    return [_calendar_unit_ago(*_NAMED[match[0]], today)]


def _parse_ago(match: re.Match[str], today: date) -> list[_Days]:
    return [_calendar_unit_ago(match["unit"], _number(match["count"]), today)]


def _parse_until_today(match: re.Match[str], today: date) -> list[_Days]:
    days = {"day": 1, "week": 7, "month": 31, "year": 366}[_UNITS.get(match["unit"], match["unit"])]
    return [(today - timedelta(days * _number(match["count"] or "1")), today + timedelta(1))]


def _steps_back(match: re.Match[str]) -> int:
    return 1 if match["which"] == "last" else match["which"].count("上")


def _parse_this_or_last(match: re.Match[str], today: date) -> list[_Days]:
    return [_calendar_unit_ago(match["unit"], _steps_back(match), today)]


def _parse_weekend(match: re.Match[str], today: date) -> list[_Days]:
    monday, end = _calendar_unit_ago("week", _steps_back(match), today)
    return [(monday + timedelta(5), end)]


def _parse_latest_weekday(match: re.Match[str], today: date) -> list[_Days]:
    """Returns the latest such weekday before today."""
    name = match["weekday"]
    weekday = _WEEKDAYS.index(name[:3]) if name.isascii() else _COUNTS[name] - 1
    return [_calendar_unit_ago("day", (today.weekday() - weekday) % 7 or 7, today)]


def _parse_weekday_of_week(match: re.Match[str], today: date) -> list[_Days]:
    """Returns that day of the week named: in Chinese, "last Tuesday" is the Tuesday of last week."""
    day = _calendar_unit_ago("week", _steps_back(match), today)[0] + timedelta(_COUNTS[match["weekday"]] - 1)
    return [(day, day + timedelta(1))]


# The most specific come first, and each takes its words out of the query.
_ENGLISH_PATTERNS: list[tuple[str, _Parser]] = [
    (rf"(?<!\d)(?<!cve-){_YEAR}[-/](?P<month>\d\d?)(?:[-/](?P<day>\d\d?))?(?!\d)", _parse_date),
    (rf"\b{_DAY} (?:of )?{_MONTH},? ?{_YEAR}", _parse_date),
    (rf"(?<![\w.]){_DAY} (?:of )?{_NOT_A_VERB}{_MONTH}", _parse_date),
    (rf"\b{_MONTH} {_DAY}(?:,? ?{_YEAR})?", _parse_date),
    (rf"\b{_MONTH},? (?:of )?{_YEAR}", _parse_date),
    (rf"\b(?:in|during|of|since|early|late|mid)[ -]{_MONTH}", _parse_date),
    (rf"\b(?:last|this) {_NOT_A_VERB}{_MONTH}", _parse_date),
    (rf"\b(?:in|during|since|(?:{_PART_OF_A_YEAR}) of) {_YEAR}{_PHRASE_ENDS}", _parse_date),
    (r"\b(?:day before yesterday|yesterday|today|this morning|last night)\b", _parse_named_day_or_year),
    (rf"\b{_COUNT} {_UNIT} ago\b", _parse_ago),
    (rf"\b(?:past|the last|last(?= \w+ (?:day|week|month|year)s)) (?:{_COUNT} )?{_UNIT}(?! of)", _parse_until_today),
    (r"\b(?P<which>last|this) weekend\b", _parse_weekend),
    (rf"\b(?P<which>last|this) {_UNIT}(?! of)", _parse_this_or_last),
    (r"\b(?:last|on|this) (?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b", _parse_latest_weekday),
]
_CHINESE_PATTERNS: list[tuple[str, _Parser]] = [
    (
        rf"(?:{_YEAR} ?年|(?P<named_year>[今去前]年))? ?"
        rf"(?P<month>{_ZH_NUMBER}) ?月(?: ?(?P<day>{_ZH_NUMBER}) ?[日号])?",
        _parse_date,
    ),
    (rf"{_YEAR} ?年", _parse_date),
    (rf"(?:最近|过去|近) ?(?P<count>{_ZH_NUMBER}){_ZH_UNIT}", _parse_until_today),
    (rf"(?P<count>{_ZH_NUMBER}){_ZH_UNIT}[之以]?前", _parse_ago),
    (r"今天|昨天|昨晚|前天|[今去前]年", _parse_named_day_or_year),
    (r"(?P<which>上上?|本|这)个?周末", _parse_weekend),
    (
        r"(?P<which>上上?|本|这)个?(?:周|星期|礼拜)(?P<weekday>[一二三四五六日天])(?![起直共些次])",
        _parse_weekday_of_week,
    ),
    (r"(?P<which>上上?|本|这)个?(?P<unit>周(?!期)|星期|礼拜|月)", _parse_this_or_last),
    (r"(?:周|星期|礼拜)(?P<weekday>[一二三四五六日天])", _parse_latest_weekday),
]
