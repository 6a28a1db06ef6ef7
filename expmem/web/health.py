"""Whether the store, the model and the hosts work, and what the libraries hold."""

from dataclasses import asdict

from expmem.core.call import Call
from expmem.hosts.error_log import last_failure
from expmem.upkeep.review.health import health_of
from expmem.web.calls import Json, PageBody
from expmem.web.on_show import libraries_on_show

_PROBLEMS = 50


def health(call: Call, asked: PageBody) -> Json:
    store, libraries = call.store, libraries_on_show(call, asked)
    problems = [
        problem._asdict() | {"library": library.name}
        for library in libraries
        for problem in (*library.archive.problems(), *library.runs.problems())
    ]
    figures = health_of(call, libraries, asked.keys(call), sound=not problems)
    of_recall = [text for library in libraries if not library.is_project for text in library.recall.warnings()]
    embedder = store.embedder
    return figures | {
        "home": store.home,
        "model": embedder.model if embedder.enabled else None,
        "modelProblem": embedder.problem if embedder.enabled else None,
        "lastInjection": store.conversation_states.last_injection(),
        "lastError": last_failure(store.home),
        "problems": problems[:_PROBLEMS],
        "moreProblems": max(len(problems) - _PROBLEMS, 0),
        "warnings": list(dict.fromkeys([*store.bindings.warnings(), *of_recall])),
    }


def hosts(call: Call, asked: PageBody) -> Json:
    """List the hosts on this machine, and whether each is set up. None of them is run."""
    from expmem.hosts.setup.diagnosis import registrations

    return {"hosts": [asdict(check) for check in registrations(call.store.home)]}


def check_hosts(call: Call, asked: PageBody) -> Json:
    """Run the hosts' part of `expmem doctor`. It starts processes, so it runs only on request."""
    from expmem.hosts.setup.diagnosis import diagnose

    return {"checks": [asdict(check) for check in diagnose(call.store.home).checks]}
