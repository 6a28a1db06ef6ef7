"""The process that a hook leaves behind to reflect. It ends when the work or the day's budget does, or at an error."""

import signal
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from expmem.cognition.reflection import auto
from expmem.cognition.reflection.background import BackgroundState, read_state, update_state
from expmem.cognition.reflection.endpoint import Halt
from expmem.cognition.reflection.insights import CHANGED
from expmem.cognition.reflection.thinker import estimate_tokens, without_caps
from expmem.core.call import Call
from expmem.disk.layout import SCRATCH
from expmem.errors import ExpmemError
from expmem.hosts.error_log import describe, log_failure
from expmem.hosts.open_store import open_store
from expmem.hosts.reflection.thinker import AlreadyReflecting, HostThinker, one_at_a_time

_SETTLE_SECONDS = 2  # a host writes its last reply to the log after it has said goodbye


class _BudgetedThinker(HostThinker):
    """Keeps to the daily budget, and notes what it spends."""

    def __init__(self, call: Call, state: BackgroundState) -> None:
        super().__init__(call.store.home, state, without_caps(call.settings.llm))
        self._call = call
        self.must_wait = False  # which is no failure

    def answer(self, request: str) -> tuple[str, int]:
        call, expected = self._call, estimate_tokens(request)
        state = read_state(call.store.home)
        if not state or state.tokens_today(call.now) + expected > call.settings.reflection.daily_tokens:
            self.must_wait = True
            raise Halt("today's budget is spent, or background reflection was turned off")
        # It would fall back on another login, and the conversations would go where the user never agreed to send them.
        if self.headless.hides_login and self.headless.payer() != state.agreed_payer:
            raise Halt(
                f"you agreed to {state.agreed_payer}, but a hook did not get those variables, so nothing was sent: "
                "run `expmem reflect --auto` in a shell that has them"
            )
        self._spend(expected, calls=1)  # beforehand, so that a call that is cut off counts too
        reply, tokens = super().answer(request)
        self._spend((tokens or expected + estimate_tokens(reply)) - expected, calls=0)
        return reply, tokens

    def _spend(self, tokens: int, calls: int) -> None:
        now = self._call.now
        update_state(
            self._call.store.home,
            lambda state: state.changed(
                day=now.astimezone().date(),
                tokens_that_day=max(state.tokens_today(now) + tokens, 0),
                tokens=state.tokens + tokens,
                calls=state.calls + calls,
                paid_by=self.headless.payer(),
            ),
        )


def reflect_in_background(call: Call, ended_session: str = "") -> None:
    """Complete the open runs, and reflect on the conversations that have ended, in every personal library."""
    home = call.store.home
    calls = [call.at(library_name=library.name) for library in call.store.libraries() if library.name != SCRATCH]
    for one in calls:
        # The hook does this too, unless the host ends it first.
        if ended_session and one.personal.recall.knows(ended_session):
            one.personal.recall.catch_up()
            one.personal.recall.end(ended_session)
    with suppress(AlreadyReflecting), one_at_a_time(home):
        state = read_state(home)
        if not state or state.paused_until(call.now) or not call.settings.reflection.enabled:
            return
        try:
            error = _work(calls, _BudgetedThinker(call, state), state.host)
        except Exception as unexpected:  # it would recur, and each try may cost a call
            log_failure(home, "reflection", unexpected)
            error = describe(unexpected)
        if error:
            update_state(
                home, lambda old: old.changed(last_error=error, last_error_at=call.now, failures=old.failures + 1)
            )


def _work(calls: list[Call], thinker: _BudgetedThinker, host: str) -> str:
    """Return the cause of the first failure, or ""."""
    for call in calls:
        # Again and again, for the conversations that end meanwhile.
        while jobs := auto.plan(call, all_workspaces=True, ended_only=True):
            calls_before, done = thinker.calls, auto.work_through(jobs, thinker, host)
            if done.completed and thinker.calls > calls_before:
                _note_success(call)
            if done.failed:
                causes = (cause for cause in done.failed.values() if CHANGED not in cause)
                return "" if thinker.must_wait else next(causes, "")
            if thinker.calls == calls_before:
                break
    return ""


def _note_success(call: Call) -> None:
    update_state(call.store.home, lambda state: state.changed(last_run=call.now, failures=0))


def main(home: str, ended_session: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that the host's process is ended too
    time.sleep(_SETTLE_SECONDS if ended_session else 0)
    try:
        call = open_store(Path(home), watch=False, fetch=False)
        with closing(call.store):
            reflect_in_background(call, ended_session)
    except (ExpmemError, OSError) as error:  # nobody sees this process's output
        log_failure(home, "reflection", error)


if __name__ == "__main__":
    main(*sys.argv[1:])
