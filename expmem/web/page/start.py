"""The first view: its lists, and what a new conversation would be told."""

from typing import Literal

from pydantic import Field

from expmem import limits
from expmem.cognition.injection.inject import Moment
from expmem.cognition.injection.rehearsal import rehearse
from expmem.cognition.injection.users_words import instruction_in
from expmem.core.call import Call
from expmem.errors import InvalidInput
from expmem.hosts.registry import PACKAGES, get_host
from expmem.model.ids import new_id
from expmem.model.record import Record
from expmem.records.new_lessons import words_behind
from expmem.web.calls import Json, PageBody
from expmem.web.page.briefs import briefs_of, hit_brief, turn_brief
from expmem.web.page.listing import ListEntry, SearchBody, dated_brief, newest
from expmem.web.page.on_show import libraries_on_show
from expmem.web.page.records import version_of

# How many of each the first view lists. The Memory view has the rest.
_LISTED = {"lessons": 3, "rules": 8, "open": 3, "stopped": 5}


class TrialBody(PageBody):
    host: str | None = None  # none is the one that was last at work here
    moment: Literal["prompt", "error", "command", "file"] | None = None  # none is the start alone
    text: str = Field("", max_length=limits.QUERY_CHARS)


def lists(call: Call, asked: PageBody) -> Json:
    """Return the newest of each list of the first view, and its length."""
    shown, found = libraries_on_show(call, asked), {}
    for name, most in _LISTED.items():
        total, entries = newest(shown, SearchBody.parse({"workspace": asked.workspace, "only": name}), most)
        found[name] = {"total": total, "items": [brief for entry in entries if (brief := _brief(entry, name))]}
    return found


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
        "handoff": played.handoff,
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
