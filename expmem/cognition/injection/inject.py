"""Decides what an agent is told at each moment of a conversation, the same for every host."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import compress
from typing import Literal

from expmem.archive.acts import act_mark
from expmem.cognition.injection import blocks
from expmem.cognition.injection.at_the_act import files_gone, named_records
from expmem.cognition.injection.host_memory import HostMemory
from expmem.cognition.injection.pack import Work, make_pack
from expmem.cognition.injection.room import Room
from expmem.cognition.injection.users_words import instruction_in
from expmem.cognition.lessons import is_distilled
from expmem.cognition.reflection import background, runs
from expmem.config import is_private
from expmem.core.call import Call
from expmem.core.conversation_state import PACK, PRESSURE, TOO_LATE, conversation_key, pressure_of
from expmem.core.sent import note_sent
from expmem.disk.database import looking_once
from expmem.disk.retry import retry_on_damaged_cache
from expmem.model.record import Record
from expmem.model.run import Run, RunTrigger
from expmem.model.search import Hit, Query
from expmem.recall import marks
from expmem.records.requests import as_query
from expmem.records.searching import run_query
from expmem.records.stopping import withheld_ids

_SPARE_HITS = 5  # in place of those that this host may not be given, and of turns that tell nothing
_NOTICE_CHARS = 500
_PROMPTS_SHARE = 1_000  # characters that an overflowing pack leaves for a prompt's memories
_LESSONS_AT_FILES = 2  # in one cycle
_REMINDED = ":reflection"


@dataclass(frozen=True, kw_only=True)
class Moment:
    event: Literal["start", "prompt", "act", "tool"]  # an act is about to run, and a tool has run
    session_id: str
    host: str = "python"
    prompt: str = ""
    used_tokens: int | None = None
    limit_tokens: int | None = None  # where the host compacts
    compacted: bool = False
    subagent: bool = False
    agent_id: str | None = None  # of a subagent that shares its parent's session id
    error: str | None = None  # what a failed tool call printed
    files: Sequence[str] = ()  # that a tool call read or changed
    commands: Sequence[str] = ()  # the lines of shell that it ran
    loaded_memory: Callable[[], str] = str  # returns what the model has from the host's own memory files


@retry_on_damaged_cache
@looking_once()
def inject(call: Call, moment: Moment) -> str:
    """Return the text to put before the model, or "" for nothing."""
    if is_private():
        marks.mark_private(call.store.home, moment.session_id)
    if marks.is_private(call.store.home, moment.session_id):
        return ""
    return _Injection(call.at(session_id=moment.session_id, host=moment.host), moment).text()


class _Injection:
    def __init__(self, call: Call, moment: Moment) -> None:
        self.call, self.moment = call, moment
        self.settings = call.settings.inject
        self.states = call.store.conversation_states
        self.key = conversation_key(call.state_name(moment.session_id), moment.agent_id)
        self.host_memory = HostMemory(moment.host, moment.loaded_memory)
        self.now = call.now.timestamp()
        self.libraries = call.trusted_libraries()
        # One answer is never longer than a full pack and a notice, or than one of each of the short blocks.
        self.room = Room(max(self.settings.session_chars, self.settings.max_chars * 3) + _NOTICE_CHARS)

    def text(self) -> str:
        moment, states = self.moment, self.states
        is_new = not (state := states.get(self.key)) or not state["watch"]
        if is_new:
            states.expire(self.now, self.settings.state_days)
        if is_new and moment.host != "python":
            self.call.personal.recall.catch_up_briefly()
        self._save_state()
        unannounced = moment.compacted and not states.next_cycle(self.key, self.now)
        if moment.compacted and not moment.agent_id:
            self.call.personal.recall.mark_compacted(moment.session_id)
        states.note_pressure(self.key, moment.used_tokens, moment.limit_tokens, self.now)
        main = not (moment.subagent or moment.agent_id)
        notice = (self._recovery(unannounced) or self._pressure() or self._reminder(is_new)) if main else ""
        notice = "\n".join(filter(None, (notice, self._correction() if main else "")))
        self.room.take(notice)
        # A host that does not tell us of a subagent's start still tells us of its first tool call.
        begins = moment.event in ("start", "prompt") or moment.compacted or (moment.event == "tool" and not main)
        pack = self._pack(main) if begins else ""
        memories = [self._for_prompt(), self._for_failure(), self._for_act()]
        parts = [part for part in (pack, *memories, notice) if part]
        if parts:
            self._save_state()
        return "\n".join(parts)

    @cached_property
    def gone(self) -> dict[str, str | None]:
        return files_gone(self.call)

    @cached_property
    def withheld(self) -> frozenset[str]:
        return withheld_ids(self.call)

    def _save_state(self) -> None:
        workspace, pressure = self.call.workspace, self.call.settings.pressure
        watch = {
            "ratio": pressure.ratio if pressure.notice and not self.moment.subagent else 0,
            "root": str(workspace.root) if workspace and workspace.root else None,
            "offers": self.settings.anchors and self._room() >= blocks.SHORTEST_ITEM * 3,
            "gone": self.gone,
            "epochs": [library.archive.catalogue.epoch for library in self.libraries],
            "keys": self.call.keys,
            "catalogues": [str(library.paths.catalogue) for library in self.libraries],
        }
        self.states.touch(
            self.key, self.now, host=self.moment.host, workspace=workspace and workspace.key, watch=json.dumps(watch)
        )

    def _room(self) -> int:
        state = self.states.get(self.key)
        return int(self.settings.conversation_chars - (state["chars"] if state else 0))

    def _may_give(self, hit: Hit) -> bool:
        return not ((record := hit.record) and (record.retracted_at or self.host_memory.holds(record)))

    def _search(self, text: str, mode: Literal["prompt", "error"] | None, most: int, with_turns: bool) -> list[Hit]:
        if self._room() < blocks.SHORTEST_ITEM * 2:
            return []
        query = Query(
            text=as_query(text),
            tier="all" if with_turns else "archive",
            limit=most + _SPARE_HITS,
            workspaces=self.call.keys,
            exclude_ids=self.withheld.union(self.states.shown(self.key)),
            hide_context_of=self.moment.session_id,
        )
        return [hit for hit in run_query(self.call, self.libraries, query, mode).hits if self._may_give(hit)]

    def _for_prompt(self) -> str:
        if not self.settings.memories or not self.moment.prompt.strip():
            return ""
        from expmem.cognition.injection.at_a_prompt import memories_for

        hits = memories_for(self.call, self.moment.prompt, self.states.shown(self.key), self.withheld, self._search)
        return self._memories(hits, blocks.NOTES, "prompt")

    def _for_failure(self) -> str:
        if not self.settings.failures or not self.moment.error or self._room() < blocks.SHORTEST_ITEM * 2:
            return ""
        from expmem.cognition.injection.at_a_failure import remedies

        found = remedies(self.call, self.moment.error, self.moment.commands, self.states.shown(self.key), self._search)
        shown_as = {hit.id: mark for hit, mark in found}
        return self._memories([hit for hit, _ in found], blocks.FAILURE_NOTES, "failure", shown_as)

    def _for_act(self) -> str:
        moment = self.moment
        if not self.settings.anchors or not (moment.files or moment.commands):
            return ""
        hits: list[Hit] = []
        shown_as, shown = {}, self.states.shown(self.key)
        for named in named_records(self.call, moment.files, moment.commands, self.gone, shown=shown):
            hit = Hit(id=named.record.id, text=named.record.content, score=0, record=named.record)
            if named.holds and self._may_give(hit) and self._adds_to_the_act(named.record, hits, shown):
                hits.append(hit)
                shown_as[hit.id] = named.mark
            else:
                self.states.claim(self.key, act_mark(hit.id))  # or the hook's quick look would find it every time
        rules = [hit for hit in hits if hit.record and hit.record.is_rule]
        notes = [hit for hit in hits if hit not in rules][: self.settings.max_items]
        return self._memories([*rules, *notes], blocks.ACT_NOTES, "file" if moment.files else "command", shown_as)

    def _adds_to_the_act(self, record: Record, chosen: Sequence[Hit], shown: Collection[str]) -> bool:
        """Hold back reflection's notes: dozens can name a file that is often changed, and the pack has given some.

        Choosing among a file's notes by the words of the last prompts helps less on real histories, and saves nothing.
        """
        if not is_distilled(record):
            return True
        if record.id in shown or any(hit.record and is_distilled(hit.record) for hit in chosen):
            return False
        places = (f":lesson {number}" for number in range(_LESSONS_AT_FILES))
        return not self.moment.files or any(self.states.claim(self.key, place) for place in places)

    def _memories(self, hits: list[Hit], heading: str, why: str, shown_as: Mapping[str, str] = {}) -> str:
        room = self.room.at_most(min(self.settings.max_chars, self._room()))
        words = {hit.id: said for hit in hits if hit.record and (said := instruction_in(self.call, hit.record))}
        frame = len(blocks.wrap("memories", [heading, *([blocks.INSTRUCTIONS] if words else [])]))
        most = max((min(room.chars, room.bytes // 2) - frame) // blocks.SHORTEST_ITEM, 0)
        claimed = self.states.claim_all(self.key, [shown_as.get(hit.id, hit.id) for hit in hits[:most]])
        if not (hits := list(compress(hits, claimed))):
            return ""
        self.states.claim_all(self.key, shown_as.keys() & {hit.id for hit in hits})
        chars = room.chars - frame - 1
        while not room.fits(text := blocks.memories(hits, words, heading, chars)):  # in bytes
            chars = chars * 4 // 5
        self.states.spend(self.key, len(text))
        self.room.take(text)
        return self._logged(text, "memories", why, hits)

    def _pack(self, main: bool) -> str:
        if not self.states.claim(self.key, PACK) or not self.settings.session:
            return ""
        work: Work = "none" if not main else "open" if self.moment.compacted else "all"
        make = partial(make_pack, self.call, shown=self.states.shown(self.key), loaded=self.host_memory, work=work)
        pack = make(self.room.at_most(self.settings.session_chars))
        if pack.left_out and self.moment.prompt:  # it may call for one of those
            pack = make(self.room.less(_PROMPTS_SHARE).at_most(self.settings.session_chars))
        # A Python agent need not have our tools, and a subagent need not be told of them.
        if not (pack.lines or pack.left_out) and (self.moment.host == "python" or not main):
            return ""
        self.states.claim_all(self.key, pack.given.keys() - pack.shortened)
        self.room.take(text := pack.text())
        return self._logged(text, "session", "start", list(pack.given.values()))

    def _run(self, trigger: RunTrigger) -> Run | None:
        if not self.call.settings.reflection.enabled:
            return None
        run = runs.start(self.call, trigger, runs.own_turns(self.call, in_context=trigger == "pressure"))
        self.states.claim(self.key, _REMINDED)
        self.states.claim_reminder(run.id, self.now)
        return run

    def _recovery(self, unannounced: bool) -> str:
        if not unannounced or not self.call.settings.pressure.recovery:
            return ""
        return self._logged(blocks.recovery_notice(self._run("recovery")), "recovery", "compaction")

    def _pressure(self) -> str:
        settings = self.call.settings.pressure
        pressure = pressure_of(self.moment.used_tokens, self.moment.limit_tokens) or 0
        if not settings.notice or pressure < settings.ratio or PRESSURE in self.states.shown(self.key):
            return ""
        run = self._run("pressure")  # before the claim: if the store is locked now, the next moment tries again
        if not self.states.claim(self.key, PRESSURE):
            return ""
        if pressure >= 1 and self.moment.host != "python":
            self.states.claim(self.key, TOO_LATE)
        return self._logged(blocks.pressure_notice(pressure, run), "pressure", "pressure")

    def _reminder(self, is_new: bool) -> str:
        if self.moment.event in ("act", "tool") or _REMINDED in self.states.shown(self.key):
            return ""
        if background.is_working(self.call.store.home):
            return ""
        run = (runs.open_over_conversations(self.call) if is_new else None) or runs.open_if_due(self.call)
        if not run or not self.states.claim_reminder(run.id, self.now):
            return ""
        self.states.claim(self.key, _REMINDED)
        return self._logged(blocks.reflection_notice(run), "reflection", run.trigger)

    def _correction(self) -> str:
        if not self.moment.prompt:
            return ""
        from expmem.cognition.learning.learner import looks_like_a_correction

        is_correction = looks_like_a_correction(self.call, self.moment.prompt)
        return self._logged(blocks.correction_notice(), "correction", "prompt") if is_correction else ""

    def _logged(self, text: str, kind: blocks.BlockKind, why: str, hits: Sequence[Hit] = ()) -> str:
        items = [{"id": hit.id, "score": hit.score, "scoreComponents": hit.score_components} for hit in hits]
        about = {"kind": kind, "why": why, "chars": len(text), "items": items}
        note_sent(self.call, self.key, about, text, hits, self.moment.prompt if why == "prompt" else "")
        return text
