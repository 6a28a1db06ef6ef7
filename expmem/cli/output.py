"""Prints for people and for programs. Stored text is never markup or an escape code here."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from expmem.model.text import count as count
from expmem.model.text import one_line, printable

# JSON leaves these unescaped, and some terminals act on them.
_UNSAFE_IN_JSON = re.compile(r"[\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PIPE_WIDTH = 200


def print_json(data: object) -> None:
    import orjson

    text = orjson.dumps(data, option=orjson.OPT_INDENT_2, default=str).decode()
    print(_UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text))


def say(text: str = "") -> None:
    print(printable(text))


def warn(*messages: str) -> None:
    for message in messages:
        print(f"expmem: {one_line(message)}", file=sys.stderr)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table. The last column takes the room that is left, and wraps."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[printable(str(cell)) for cell in row] for row in rows]
    table = Table(box=None, pad_edge=False, header_style="bold")
    for position, heading in enumerate(headings, 1):
        table.add_column(heading, no_wrap=position < len(headings), overflow="fold")
    for row in cells:
        table.add_row(*map(Text, row))
    console = Console(highlight=False, width=None if sys.stdout.isatty() else _PIPE_WIDTH)
    with console.capture() as drawn:
        console.print(table)
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()))


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total). The bar appears on a terminal, with the first call that leaves work to do."""
    with ExitStack() as stack:
        update: Callable[[int, int], None] | None = None

        def advance(done: int, total: int) -> None:
            nonlocal update
            if not update and done < total and sys.stderr.isatty():
                from rich.console import Console
                from rich.progress import Progress

                bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True, redirect_stdout=False))
                task = bar.add_task(description)
                update = lambda done, total: bar.update(task, completed=done, total=total)  # noqa: E731
            if update:
                update(done, total)

        yield advance
