"""Says whether a line of shell runs a command that a record names. Standard library only."""

from collections.abc import Iterator, Sequence

from expmem.archive.shell import split_commands

# What runs the command that follows it, each with those of its options that take a value.
_RUNNERS = {
    **dict.fromkeys(("if", "then", "elif", "else", "while", "until", "do", "!", "{"), ""),
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "source", ".", "bunx", "uvx"), ""),
    **dict.fromkeys(("poetry run", "pipenv run", "pipx run", "bundle exec", "npm exec", "pnpm exec", "pnpm dlx"), ""),
    "sudo": "-u -g -h -p -C -D -R -T -U --user --group --chdir",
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
    **dict.fromkeys(("python", "python3"), "-c -W -X"),
}
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish")


def program_of(word: str) -> str:
    return word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe")


def commands_run_by(script: str) -> list[list[str]]:
    """Return the words of each command. `sudo git push` gives itself and `git push`."""
    return [words for command in split_commands(script) for words in _unwrapped(command.words, command.input)]


def matches(named: Sequence[str], words: Sequence[str]) -> bool:
    """Say whether the command is that program, with those words in that order. Others may stand between."""
    rest = iter(words[1:])
    return program_of(named[0]) == program_of(words[0]) and all(
        any(word == wanted or (wanted.startswith("--") and word.startswith(f"{wanted}=")) for word in rest)
        for wanted in named[1:]
    )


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
