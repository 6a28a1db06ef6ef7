"""What `expmem setup` says before it turns on background reflection, and what `expmem doctor` says of it."""

import shutil
from datetime import datetime
from pathlib import Path

from expmem.cognition.reflection.background import read_state, state_path
from expmem.errors import ExpmemError, InvalidInput
from expmem.hosts.reflection.thinker import headless_of
from expmem.hosts.registry import get_host
from expmem.hosts.setup.interface import Check

_DOLLARS_PER_MILLION_TOKENS = 5


def find_program(name: str) -> str:
    command = headless_of(name).command
    if not (program := shutil.which(command)):
        raise ExpmemError(f"cannot reflect with {get_host(name).title}: `{command}` is not on PATH")
    return str(Path(program).absolute())


def terms(name: str, daily_tokens: int) -> str:
    """Return what the user agrees to."""
    title = get_host(name).title
    dollars = daily_tokens * _DOLLARS_PER_MILLION_TOKENS / 1_000_000
    return f"""\
Background reflection with {title}:
  When a conversation ends, in any host, expmem runs `{headless_of(name).command}`, headless and with no tools.
  Sent to {title}'s model: your prompts, the last reply to each, the failed commands, and the records that they touch.
    Credentials are redacted, and private or excluded conversations are left out. It begins with up to 50 recent ones.
  Cost: roughly 5,000 to 10,000 tokens a conversation, and it stops at {daily_tokens:,} a day (reflection.daily_tokens).
    At ${_DOLLARS_PER_MILLION_TOKENS} for a million tokens, a full day costs about ${dollars:.2f}.
  Paid by: {headless_of(name).payer()}.
    An API key in the environment that a host is started with wins over a subscription, without notice.
    expmem never reads or copies your login.
  Your plan decides whether such use is allowed: check its terms.
  `expmem doctor` shows what it has spent, and `expmem setup --reflect-with off` ends it."""


def check(home: Path, daily_tokens: int, now: datetime) -> Check:
    def found(ok: bool, detail: str) -> Check:
        return Check("background", "reflection", ok, detail)

    try:
        state = read_state(home)
    except InvalidInput as error:
        return found(False, f"{state_path(home)}: {error}. Run `expmem setup --reflect-with HOST`.")
    if not state:
        return found(True, "Off. `expmem setup --reflect-with HOST` has your host's model write lessons.")
    sentences = [
        f"With {state.host}.",
        f"Last run: {_local(state.last_run)}.",
        f"Tokens today: {state.tokens_today(now):,} of {daily_tokens:,}; in all: {state.tokens:,}.",
        *([f"Paid by: {state.paid_by}."] if state.paid_by else []),
        f"Last error: {_local(state.last_error_at)} {state.last_error}." if state.last_error else "Last error: none.",
    ]
    if paused := state.paused_until(now):
        sentences.append(f"Paused until {_local(paused)}; `expmem setup --reflect-with {state.host}` resumes it now.")
    return found(not paused, " ".join(sentences))


def _local(time: datetime | None) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}" if time else "none yet"
