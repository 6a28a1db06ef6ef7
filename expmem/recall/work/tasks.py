"""Recognises the commands by which a project is built, checked and run, such as `make lint` or `pnpm test:e2e`."""

import re

from expmem.model.patterns import lazy_pattern

# A runner with its task, or a test program with the flags that choose a suite. Paths and filters are left out.
_TASK = lazy_pattern(
    r"(?:^|[;&(\n] *|sh -l?c )(?:\w+=\S* +)*("
    r"(?:mise|npm|pnpm|yarn|bun|uv|poetry|pdm|hatch|pipenv|composer)(?: --filter[ =]\S+)? run [\w:-]*[a-z][\w:-]*"
    r"|(?:npm|pnpm|yarn|bun)(?: --filter[ =]\S+)? (?:\w+:[\w:-]+|test|build|lint|typecheck|check|dev|start|format)"
    r"|(?:make|just|task|rake|tox -e|nox -s|deno task|bundle exec|mvn|gradle|\./gradlew|\./mvnw) [a-z:][\w:-]*"
    r"|(?:go|cargo|dotnet|mix|swift|flutter) (?:test|clippy|nextest run)(?: -v)?(?: --?(?:tags|features)[ =][\w,-]+)?"
    r"|(?:[\w./]*python3? -m |[\w./]+/)?pytest(?: -m \w+)?"
    r")(?=[ ;&|)\n]|$)"
)
_READ_CHARS = 500


def tasks_in(command: str) -> list[str]:
    # What follows a quote or a here-document is text, such as a commit message.
    head = re.split(r"[\"']|<<", command[:_READ_CHARS], maxsplit=1)[0]
    return [task.replace(" -v", "") for task in _TASK.findall(head)]
