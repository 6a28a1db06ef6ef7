"""What the benchmarks share: arguments, scratch homes and tables."""

import argparse
import json
import os
import time
from collections.abc import Mapping
from pathlib import Path

Table = Mapping[str, Mapping[str, object]]


def arguments(about: str | None, *data: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=about, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in data:
        parser.add_argument(f"--{name}", type=Path, required=True, help=f"the {name} data, as JSON")
    parser.add_argument(
        "--work",
        type=lambda folder: Path(folder).resolve(),
        default=".cache/benchmarks",
        help="keeps stores, peers and results between runs (default: %(default)s)",
    )
    return parser


def leave_real_homes(work: Path) -> None:
    """Default settings, and no reading of this machine's agents. Only the model's cache stays."""
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    prefixes = ("EXPMEM_", "OPENCODE_", "COPILOT_", "QWEN_", "GEMINI_", "XDG_")
    for name in [name for name in os.environ if name.startswith(prefixes)]:
        del os.environ[name]
    (user := work / "user").mkdir(parents=True, exist_ok=True)
    for name in ("EXPMEM_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "DSH_HOME"):
        os.environ[name] = str(user / name.lower())
    os.environ.update(HOME=str(user), USERPROFILE=str(user), TZ="UTC")
    if hasattr(time, "tzset"):
        time.tzset()


def report(work: Path, name: str, table: Table) -> None:
    """Print the table as Markdown, and keep it for plot.py."""
    (work / "results").mkdir(parents=True, exist_ok=True)
    (work / "results" / f"{name}.json").write_text(json.dumps(table, indent=1))
    columns = list(dict.fromkeys(column for row in table.values() for column in row))
    print(f"\n| {name} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for label, row in table.items():
        print(f"| {label} | {' | '.join(_cell(row.get(column, '')) for column in columns)} |", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.{3 if abs(value) <= 1 else 1 if value < 100 else 0}f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
