"""How many credentials redaction misses, and how many harmless texts it alters.

The sets in redaction_sets/ are model-written and model-labelled. A line is one text, under a [heading] for its kind.
«…» marks a secret, and a text without one is harmless. ⏎ is a line break and ␛ the escape character.
‹a32› becomes 32 random characters of an alphabet in ALPHABETS, so that no file holds what looks like a real key.
A secret counts as missed if four characters in a row of it are left.

With --logs, it also redacts every string in a folder of JSON Lines logs. --show prints each fault and each change.
"""

import json
import random
import re
import string
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import harness

from expmem.model.redaction import MARK, redact

SETS = Path(__file__).with_name("redaction_sets")
ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "b": string.ascii_letters + string.digits + "+/",
    "d": string.digits,
    "h": string.digits + "abcdef",
    "H": string.digits + "ABCDEF",
    "l": string.ascii_lowercase + string.digits,
    "U": string.ascii_uppercase + string.digits,
}
_SECRET = re.compile("«(.*?)»")


class Case(NamedTuple):
    text: str
    secrets: list[str]
    expected: str


def cases(name: str, seed: int = 0) -> Iterator[Case]:
    for line in (SETS / f"{name}.txt").read_text("utf-8").splitlines():
        if not re.fullmatch(r"# .*|\[[A-Za-z ]+\]", line):
            marked = _filled(line, random.Random(f"{seed}{line}"))
            yield Case(_SECRET.sub(r"\1", marked), _SECRET.findall(marked), _SECRET.sub(MARK, marked))


def _filled(line: str, chance: random.Random) -> str:
    line = re.sub(r"‹(\w)(\d+)›", lambda slot: "".join(chance.choices(ALPHABETS[slot[1]], k=int(slot[2]))), line)
    return line.replace("⏎", "\n").replace("␛", "\x1b")


def is_wrong(case: Case) -> bool:
    clean = redact(case.text)[0]
    if not case.secrets:
        return clean != case.text
    pieces = (secret[start : start + 4] for secret in case.secrets for start in range(len(secret) - 3))
    return any(clean.count(piece) > case.expected.count(piece) for piece in pieces)


def rates(name: str, show: bool) -> dict[str, str]:
    row = {}
    for column, has_secret in (("Secrets missed", True), ("Harmless texts altered", False)):
        chosen = [case for case in cases(name) if bool(case.secrets) == has_secret]
        wrong = list(filter(is_wrong, chosen))
        row[column] = f"{len(wrong)} of {len(chosen)} ({len(wrong) / len(chosen):.1%})"
        for case in wrong if show else ():
            print(f"{case.text!r} -> {redact(case.text)[0]!r}")
    return row


def strings(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from strings(item)


def on_logs(folder: Path, show: bool) -> dict[str, object]:
    lines = (line for log in sorted(folder.rglob("*.jsonl")) for line in log.read_bytes().splitlines())
    texts = list(dict.fromkeys(text for line in lines for text in strings(json.loads(line))))
    start = time.process_time()
    altered = [(text, clean) for text in texts if (clean := redact(text)[0]) != text]
    seconds = time.process_time() - start
    for text, clean in altered if show else ():
        print(*sorted(set(text.splitlines()) - set(clean.splitlines())), sep="\n")
    megabytes = sum(len(text.encode(errors="replace")) for text in texts) / 1e6
    return {"Distinct texts": len(texts), "MB": megabytes, "Altered": len(altered), "MB a second": megabytes / seconds}


def main() -> None:
    parser = harness.arguments(__doc__)
    parser.add_argument("--logs", type=Path, help="a folder of JSON Lines logs")
    parser.add_argument("--show", action="store_true", help="print each fault, and each altered line of the logs")
    options = parser.parse_args()
    harness.leave_real_homes(options.work)
    names = sorted(file.stem for file in SETS.glob("*.txt"))
    harness.report(options.work, "redaction", {name: rates(name, options.show) for name in names})
    if options.logs:
        harness.report(options.work, "redaction of logs", {"logs": on_logs(options.logs, options.show)})


if __name__ == "__main__":
    main()
