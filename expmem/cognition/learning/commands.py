"""Finds the commands that a sentence names."""

import re

from expmem.cognition.learning import cues
from expmem.model.patterns import lazy_pattern
from expmem.retrieval.language.english import FUNCTION_WORDS


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_WITH_SUBCOMMANDS = _words(
    """
    git gh npm npx pnpm yarn bun deno pip pip3 uv poetry pipenv conda cargo rustup docker podman kubectl helm terraform
    pulumi aws gcloud az gradle mvn dotnet composer rails rake brew apt apt-get systemctl mise nx turbo prisma alembic
    """
)
_PROGRAMS = _WITH_SUBCOMMANDS | _words(
    "rm sudo curl wget ssh scp rsync chmod chown sed grep rg pkill killall pytest tox jest vitest eslint prettier ruff "
    "mypy tsc biome flake8 gofmt psql mysql"
)
# These are everyday words too.
_AFTER_RUN = _words("make just go python node bundle mix task")
TOOLS = _PROGRAMS | _words("unittest mocha webpack vite lodash axios redux postgres sqlite redis typescript playwright")

_SUBCOMMANDS = _words(
    """
    add amend apply build check checkout cherry-pick ci clean commit compose create delete deploy destroy dev down exec
    fetch fmt format generate install lint merge migrate pr prune publish pull push rebase release remove reset restart
    restore revert rm run start stash sync system tag test typecheck uninstall up update upgrade vet
    """
)
_IN_BACKTICKS = lazy_pattern(r"`([^`]+)`")
_WORD = lazy_pattern(r"[A-Za-z0-9_./:=@~*-]*[A-Za-z0-9_/*]|\S")
_RUN = cues.any_of(r"(?:run|running|execute|call|with|use)\s*$", r"(?:运行|执行|跑|用)\s*$")
_RULED_OUT = lazy_pattern(
    rf"(?:{cues.DENIAL.pattern})\s*(?:ever |use |using |run |running |使?用|运行|执行)*\s*$", re.I
)


def commands_in(sentence: str) -> list[str]:
    """Return each command, as "git push --force". A program alone counts only where it is ruled out."""
    found = []
    for quoted in _IN_BACKTICKS.finditer(sentence):
        words, before = quoted[1].split(), sentence[: quoted.start()]
        is_script = bool(words) and (words[0].startswith("./") or words[0].endswith(".sh"))
        if words and (words[0] in _PROGRAMS | _AFTER_RUN or is_script or (len(words) > 1 and _RUN.search(before))):
            found.append((words, before))
    prose = _IN_BACKTICKS.sub("…", sentence)
    end = 0
    for word in _WORD.finditer(prose):
        before = prose[: word.start()]
        if word.start() >= end and (word[0] in _PROGRAMS or (word[0] in _AFTER_RUN and _RUN.search(before))):
            words = _command_at(_WORD.findall(prose, word.start()))
            found.append((words, before))
            end = word.start() + len(" ".join(words))
    named = (words for words, before in found if len(words) > 1 or "/" in words[0] or _RULED_OUT.search(before))
    return list(dict.fromkeys(map(" ".join, named)))


def _command_at(words: list[str]) -> list[str]:
    command = words[:1]
    for word in words[1:]:
        is_target = command[-1] in ("run", "make", "just") and word.isascii() and word[0].isalpha()
        is_flag = word.startswith("-") and word.strip("-")
        if not (is_flag or word in _SUBCOMMANDS or (is_target and word not in FUNCTION_WORDS)):
            break
        command.append(word)
    return command
