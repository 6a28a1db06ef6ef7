"""Finds the commands in a line of shell. Standard library only, and quick to import: a hook runs it before each one.

shlex would not do: it knows no substitution and no here-document, and fails on a quote that is left open.
"""

import re

_BETWEEN_WORDS = re.compile(
    r"(?P<skip>(?:[ \t\r]|\\\r?\n)+|#[^\n]*|\(\([^()]*\)\)|(?<==)\([^()]*\))"  # also arithmetic, and an array
    r"|(?P<redirect>\d*(?:<<<|<<-?|&>>?|>>|[<>]&|>\||<>|[<>](?!\()))"
    r"|(?P<end>[\n;&|()])"
)
_PLAIN = re.compile(r"""[^ \t\r\n;&|()<>'"`$\\]+""")
_QUOTED = re.compile(r'[^"`$\\]+')


class ShellCommand:
    """One program with its arguments, without quotes and redirections."""

    def __init__(self) -> None:
        self.words: list[str] = []
        self.input = ""  # from a here-document or a here-string


def split_commands(script: str) -> list[ShellCommand]:
    """Return every command of the script, also those in pipes, subshells and substitutions."""
    found: list[ShellCommand] = []
    _Reader(script, found).commands()
    return [command for command in found if command.words]


class _Reader:
    def __init__(self, text: str, found: list[ShellCommand]) -> None:
        self.text, self.found, self.at = text, found, 0

    def commands(self, *, nested: bool = False) -> None:
        """Read to the end, or in a substitution to the bracket that closes it."""
        documents: list[tuple[ShellCommand, str, bool]] = []
        redirect, depth = "", 0
        self.found.append(command := ShellCommand())
        while self.at < len(self.text):
            start = self.at
            if not (token := _BETWEEN_WORDS.match(self.text, start)):
                word = self._word()
                if not redirect:
                    command.words.append(word)
                elif redirect.endswith("<<<"):
                    command.input += word
                elif "<<" in redirect:
                    documents.append((command, word, word == self.text[start : self.at]))
                redirect = ""
                continue
            self.at = token.end()
            if token["redirect"]:
                redirect = token[0]
            elif token["end"]:
                depth += (token[0] == "(") - (token[0] == ")")
                if nested and depth < 0:
                    return
                while documents and token[0] == "\n":
                    self._document(*documents.pop(0))
                self.found.append(command := ShellCommand())

    def _word(self) -> str:
        text, word = self.text, ""
        while self.at < len(text):
            if plain := _PLAIN.match(text, self.at):
                word, self.at = word + plain[0], plain.end()
            elif text[self.at] == "'":
                word += self._until("'", skip=1, escapes=False)
            elif text.startswith("$'", self.at):
                word += self._until("'", skip=2)
            elif text[self.at] == '"':
                self.at += 1
                word += self._expanding('"')
            elif text[self.at] in "\\`$" or text.startswith(("<(", ">("), self.at):
                word += self._special()
            else:
                break
        return word

    def _expanding(self, closing: str = "") -> str:
        """Read text in which only substitutions count: between double quotes, or in a here-document."""
        parts = []
        while self.at < len(self.text) and self.text[self.at] != closing:
            if plain := _QUOTED.match(self.text, self.at):
                self.at = plain.end()
            parts.append(plain[0] if plain else self._special())
        self.at += 1
        return "".join(parts)

    def _special(self) -> str:
        """Read an escape or a substitution, whose result is unknown."""
        opening = self.text[self.at : self.at + 2]
        if opening[0] == "\\":
            self.at += 2
            return opening[1:].strip("\n")
        if opening[0] == "`":
            _Reader(self._until("`", skip=1), self.found).commands()
        elif self.text.startswith("$((", self.at):
            self._until("))", skip=3)
        elif opening in ("$(", "<(", ">("):
            self.at += 2
            self.commands(nested=True)
        else:
            self.at += 1
            return opening[0]
        return "$?"

    def _until(self, closing: str, *, skip: int, escapes: bool = True) -> str:
        start = self.at + skip
        end = self.text.find(closing, start)
        while escapes and end > start and self.text[end - 1] == "\\":
            end = self.text.find(closing, end + 1)
        end = len(self.text) if end < 0 else end
        self.at = end + len(closing)
        return self.text[start:end]

    def _document(self, command: ShellCommand, delimiter: str, expands: bool) -> None:
        last = re.compile(rf"^\t*{re.escape(delimiter)}\r?(?:$|(?=\)))", re.MULTILINE).search(self.text, self.at)
        start, self.at = self.at, last.end() if last else len(self.text)
        command.input += (body := self.text[start : last.start() if last else None])
        if expands:
            _Reader(body, self.found)._expanding()
