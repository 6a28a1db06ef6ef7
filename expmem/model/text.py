"""Shortens and cleans text for display."""

from expmem.model.patterns import lazy_pattern

# Control codes but for tab and newline, and the marks that reverse the direction of what follows.
_CONTROLS = lazy_pattern(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOUR = lazy_pattern(r"\x1b\[[0-9;]*m")


def shorten(text: str, chars: int) -> str:
    return text if len(text) <= chars else text[: max(chars - 1, 0)].rstrip() + "…"


def printable(text: str) -> str:
    """Replace the control characters that a terminal would act on."""
    return _CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))


def without_colour(text: str) -> str:
    """Remove a terminal's colour codes."""
    return _COLOUR.sub("", text)


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
