"""Says whether a line of shell runs a command that a record names. Standard library only."""

import re
from collections.abc import Iterator, Sequence

from expmem.archive.shell import split_commands

# What runs the command that follows it, each with those of its options that take a value.
_RUNNERS = {
    **dict.fromkeys(("if", "then", "elif", "else", "while", "until", "do", "!", "{"), ""),
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "source", ".", "bunx", "uvx", "caffeinate"), ""),
    **dict.fromkeys(("pnpm", "yarn", "yarn dlx", "yarn exec", "pdm run", "hatch run", "mise exec"), ""),
    **dict.fromkeys(("poetry run", "pipenv run", "pipx run", "bundle exec", "npm exec", "pnpm exec", "pnpm dlx"), ""),
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group --chdir",
    "conda run": "-n -p --name --prefix",
    "doas": "-u -C",
    "env": "-u -C --unset --chdir",
    "exec": "-a",
    "time": "-f -o",
    "nice": "-n",
    "timeout": "-s -k --signal --kill-after",
    "stdbuf": "-i -o -e",
    "watch": "-n --interval",
    "xargs": "-I -n -P -L -d -a -E -s",
    "npx": "-p --package",
    "uv run": "-p --python --with --project --directory --package --group --extra --env-file",
    "python": "-c -W -X",
}
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish")
_VARIANT = re.compile(r"(?:(?<=^python)|(?<=^pip))3[.\d]*$|(?<=.)@[\w.^~-]+$")
_SHORT_FLAGS = re.compile(r"-[A-Za-z]{1,4}")


def program_of(word: str) -> str:
    return _VARIANT.sub("", word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe").removesuffix(".cmd"))


def commands_run_by(script: str) -> list[list[str]]:
    """Return the words of each command. `sudo git push` gives itself and `git push`."""
    return [words for command in split_commands(script) for words in _unwrapped(command.words, command.input)]


def matches(named: Sequence[str], words: Sequence[str]) -> bool:
    """Say whether the command is that program, with those words in that order. Others may stand between.

    A flag may stand anywhere after the subcommand that it follows.
    """
    if program_of(named[0]) != program_of(words[0]):
        return False
    rest = [word.removeprefix("./") for word in words[1:]]
    after_subcommand = None
    for wanted in named[1:]:
        if wanted.startswith("-"):
            if not _has_flag(rest if after_subcommand is None else after_subcommand, wanted):
                return False
        elif (word := wanted.removeprefix("./")) in rest:
            rest = rest[rest.index(word) + 1 :]
            after_subcommand = rest if after_subcommand is None else after_subcommand
        else:
            return False
    return True


def _has_flag(words: Sequence[str], flag: str) -> bool:
    """Say whether the words hold the flag. `-rf` is also in `-fr`, `-r -f` and `-rfv`."""
    if _SHORT_FLAGS.fullmatch(flag):
        return set(flag) <= set("".join(filter(_SHORT_FLAGS.fullmatch, words)))
    return any(word == flag or word.startswith(f"{flag}=") for word in words)


def _unwrapped(words: list[str], standard_input: str) -> Iterator[list[str]]:
    while words:
        yield words
        program, arguments = program_of(words[0]), words[1:]
        if "=" in words[0] and words[0].partition("=")[0].isidentifier():
            words = arguments
        elif program == "eval":
            yield from commands_run_by(" ".join(arguments))
            return
        elif program in _SHELLS:
            words = _after_options(arguments, "-o +o -O -eo -euo -euxo")
            options = arguments[: len(arguments) - len(words)]
            if not words or any("c" in option for option in options if option[0] == "-" and option[:2] != "--"):
                yield from commands_run_by(words[0] if words else standard_input)
                return
        elif program == "find":
            words = next((words[n + 1 :] for n, word in enumerate(words) if word in ("-exec", "-execdir")), [])
        elif (pair := " ".join([program, *arguments[:1]])) in _RUNNERS and arguments:
            words = _after_options(arguments[1:], _RUNNERS[pair])
        elif program in _RUNNERS and (program, *arguments[:1]) not in (("command", "-v"), ("command", "-V")):
            words = _after_options(arguments, _RUNNERS[program])[program == "timeout" :]  # after its duration
        else:
            return


def _after_options(arguments: list[str], with_value: str) -> list[str]:
    position, taking = 0, with_value.split()
    while position < len(arguments) and (arguments[position].startswith("-") or arguments[position] in taking):
        position += 2 if arguments[position] in taking else 1
    return arguments[position:]
