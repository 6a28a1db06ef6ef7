"""The first view, and what frames every view: the places to choose from, and whether anything has changed."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from expmem import limits
from expmem.archive.record_filter import RecordFilter
from expmem.cognition.injection.inject import Moment
from expmem.cognition.injection.rehearsal import rehearse
from expmem.cognition.injection.users_words import instruction_in
from expmem.core.call import Call
from expmem.disk.files import scan_json
from expmem.disk.layout import SCRATCH
from expmem.errors import InvalidInput
from expmem.hosts.registry import PACKAGES, get_host
from expmem.model.ids import new_id, text_hash
from expmem.model.record import Record
from expmem.recall.jsonl import stamp
from expmem.records.local_exceptions import exceptions_in
from expmem.records.new_lessons import words_behind
from expmem.web.briefs import briefs_of, each_library, hit_brief, turn_brief
from expmem.web.calls import Json, PageBody
from expmem.web.listing import ListEntry, SearchBody, dated_brief, newest
from expmem.web.on_show import libraries_on_show
from expmem.web.records import version_of

# How many of each the first view lists. The Memory view has the rest.
_LISTED = {"lessons": 3, "rules": 12, "open": 3, "stopped": 5}


class TrialBody(PageBody):
    host: str | None = None  # none is the one that was last at work here
    moment: Literal["prompt", "error", "command", "file"] | None = None  # none is the start alone
    text: str = Field("", max_length=limits.QUERY_CHARS)


def start(call: Call, asked: PageBody) -> Json:
    """Return the newest of each list of the first view, and its length."""
    shown, lists = libraries_on_show(call, asked), {}
    for name, most in _LISTED.items():
        total, entries = newest(shown, SearchBody.parse({"workspace": asked.workspace, "only": name}), most)
        lists[name] = {"total": total, "items": [brief for entry in entries if (brief := _brief(entry, name))]}
    return lists


def _brief(entry: ListEntry, listed_under: str) -> Json | None:
    if not isinstance(item := entry.read(), Record):
        return dated_brief(item) if item else None
    brief = dated_brief(item) | {"isInstruction": bool(instruction_in(entry.call, item))}
    if listed_under == "lessons":
        behind = words_behind(entry.library, item)
        words = behind and turn_brief(behind[0]) | {"text": behind[1]}
        brief |= {"version": version_of(item), "content": item.content, "words": words}
    return brief


def trial(call: Call, asked: TrialBody) -> Json:
    """Return what a new conversation would be told here. Nothing counts as shown or used."""
    host, text = asked.host or _usual_host(call), asked.text
    if host not in PACKAGES:
        raise InvalidInput(f"host: use one of {', '.join(PACKAGES)}")
    root = call.workspace.root if call.workspace else None
    moments: dict[str | None, Json] = {
        None: {"event": "start"},
        "prompt": {"event": "prompt", "prompt": text},
        "error": {"event": "tool", "error": text},
        "command": {"event": "act", "commands": [text]},
        "file": {"event": "act", "files": [text.strip()]},
    }
    fields: Json = moments[asked.moment] | {"loaded_memory": lambda: get_host(host).loaded_memory(root, None)}
    played = rehearse(call, Moment(session_id=new_id(), host=host, **fields))
    briefs = briefs_of(call, (item["id"] for item in played.then.items))
    in_pack = [item["id"] for item in played.pack.items]
    return {
        "host": host,
        "pack": played.pack.text,
        "packChars": len(played.pack.text),
        "mostChars": call.settings.inject.session_chars,
        "inPack": in_pack,
        "packTurns": [turn_brief(turn) for turn in map(call.personal.recall.get, in_pack) if turn],
        "text": played.then.text,
        "objection": played.objection,
        "given": [briefs[item["id"]] | {"factors": item["scoreComponents"]} for item in played.then.items],
        "missed": [
            hit_brief(hit) | {"reason": reason, "confidence": hit.score_components.get("confidence"), "least": least}
            for hit, reason, least in played.misses
        ],
    }


def _usual_host(call: Call) -> str:
    hosts = (one.host for one in call.personal.recall.conversations(call.keys, limit=1))
    return next((host for host in hosts if host in PACKAGES), next(iter(PACKAGES)))


def pulse(call: Call, asked: PageBody) -> Json:
    """Return a stamp for each subject, which differs once it has changed. An open page asks every second."""
    store, recall = call.store, call.personal.recall
    recall.refresh()
    shown = libraries_on_show(call, asked)
    libraries = dict.fromkeys([*shown, *store.libraries()])
    catalogues = [library.archive.catalogue for library in libraries]
    subjects = {
        "records": [(catalogue.epoch, catalogue.generation) for catalogue in catalogues]
        + [str(problem) for library in shown for problem in library.archive.problems()],
        "turns": [
            (*library.recall.table.state(), stamp(library.paths.stopped_turns))
            for library in libraries
            if not library.is_project
        ],
        "sessions": store.conversation_states.change_marker(),
        "runs": [sorted(scan_json(library.paths.runs).items()) for library in shown],
        "libraries": [[library.name for library in libraries], store.bindings.all(), store.bindings.trusted_folders()],
    }
    return {name: text_hash(repr(state))[-12:] for name, state in subjects.items()}


def overview(call: Call, asked: PageBody) -> Json:
    recalls = [library.recall for library in libraries_on_show(call, asked) if not library.is_project]
    for recall in recalls:
        recall.refresh()
    return {
        "workspace": call.workspace and call.workspace.key,
        "workspaces": _workspaces(call),
        "library": call.personal.name,
        "libraries": list(dict.fromkeys([*(library.name for library in call.store.libraries()), SCRATCH])),
        "hasProject": bool(call.project),
        "records": count_records(call, asked),
        "conversations": sum(recall.table.count_conversations(asked.keys(call)) for recall in recalls),
        "lastTold": call.store.conversation_states.last_injection_in(asked.keys(call)),
    }


def count_records(call: Call, asked: PageBody, statuses: Sequence[str] | None = None) -> int:
    wanted = RecordFilter(
        visible_from=asked.keys(call), current=True, unexpired_at=call.now.timestamp(), statuses=statuses
    )
    libraries = libraries_on_show(call, asked)
    wanted = wanted._replace(also_superseded=exceptions_in(call, wanted.visible_from).keys())
    return sum(library.archive.catalogue.count(wanted) for library in libraries)


def _workspaces(call: Call) -> list[str]:
    """Return one key for each that has records, conversations or a checkout here."""
    libraries = each_library(call)
    personal = [library for library in libraries if not library.is_project]
    known = call.store.workspaces.known()
    main_key = {key: workspace.key for workspace in known for key in workspace.keys}
    lists = [
        *(keys for library in personal for keys, _ in library.archive.catalogue.counts_by_workspaces()),
        *(keys for library in personal for keys in library.recall.table.workspace_lists()),
        *(list(there.keys) for library, there in libraries.items() if library.is_project),
    ]
    keys = {main_key.get(key, key) for listed in lists for key in listed[:1]}
    return sorted(keys.union(workspace.key for workspace in known))
