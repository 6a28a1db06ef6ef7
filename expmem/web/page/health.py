"""Whether the store, the model and the hosts work, and what the libraries hold."""

from dataclasses import asdict

from expmem.cognition.reflection.background import read_state, state_path
from expmem.core.call import Call
from expmem.errors import InvalidInput
from expmem.hosts.error_log import last_failure
from expmem.upkeep.review.health import health_of
from expmem.web.calls import Json, PageBody
from expmem.web.page.all_libraries import each_library
from expmem.web.page.on_show import libraries_on_show

_PROBLEMS = 50


def health(call: Call, asked: PageBody) -> Json:
    """The figures are of the libraries on show. A fault in any library is told."""
    store, libraries = call.store, each_library(call)
    problems = [
        problem._asdict() | {"library": library.name}
        for library in libraries
        for problem in (*library.archive.problems(), *library.runs.problems())
    ]
    figures = health_of(call, libraries_on_show(call, asked), asked.keys(call), sound=not problems)
    of_recall = [text for library in libraries if not library.is_project for text in library.recall.warnings()]
    embedder = store.embedder
    return figures | {
        "home": store.home,
        "model": embedder.model if embedder.enabled else None,
        "modelProblem": embedder.problem if embedder.enabled else None,
        "background": _background_reflection(call),
        "lastInjection": store.conversation_states.last_injection(),
        "lastError": last_failure(store.home),
        "problems": problems[:_PROBLEMS],
        "moreProblems": max(len(problems) - _PROBLEMS, 0),
        "warnings": list(dict.fromkeys([*store.bindings.warnings(), *of_recall])),
    }


def _background_reflection(call: Call) -> Json | None:
    """Return None if it is off. `error` is that of its last run."""
    try:
        state = read_state(call.store.home)
    except InvalidInput as error:
        return {"error": f"{state_path(call.store.home)}: {error}"}
    if not state:
        return None
    return {"host": state.host, "at": state.last_run, "error": state.last_error if state.failures else ""}


def hosts(call: Call, asked: PageBody) -> Json:
    """List the hosts on this machine, and whether each is set up. None of them is run."""
    from expmem.hosts.setup.diagnosis import registrations

    return {"hosts": [asdict(check) for check in registrations(call.store.home)]}


def check_hosts(call: Call, asked: PageBody) -> Json:
    """Run the hosts' part of `expmem doctor`. It starts processes, so it runs only on request."""
    from expmem.hosts.setup.diagnosis import diagnose

    return {"checks": [asdict(check) for check in diagnose(call.store.home).checks]}
