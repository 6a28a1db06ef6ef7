"""Decides what an agent is told at each moment of a conversation, the same for every host."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from expmem.cognition.injection import blocks
from expmem.cognition.injection.host_memory import HostMemory
from expmem.cognition.injection.pack import pack_sections
from expmem.cognition.reflection import background, runs
from expmem.config import is_private
from expmem.core.call import Call
from expmem.core.conversation_state import PACK, PRESSURE, TOO_LATE, anchor_paths, conversation_key, pressure_of
from expmem.disk.retry import retry_on_damaged_cache
from expmem.errors import StoreError
from expmem.model.run import Run, RunTrigger
from expmem.model.search import Hit, Query
from expmem.recall import marks
from expmem.records.local_exceptions import exceptions_in
from expmem.records.reading import is_outranked, present
from expmem.records.requests import as_query
from expmem.records.searching import run_query

_SPARE_HITS = 5  # in place of those that this host may not be given
_LOCK_SECONDS = 1
_REMINDED = ":reflection"


@dataclass(frozen=True, kw_only=True)
class Moment:
    event: Literal["start", "prompt", "tool"]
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
    loaded_memory: Callable[[], str] = str  # returns what the model has from the host's own memory files


@retry_on_damaged_cache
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
        self.libraries = [library for library in call.libraries() if call.trusts(library)]

    def text(self) -> str:
        moment, states = self.moment, self.states
        is_new = not (state := states.get(self.key)) or not state["watch"]
        if is_new:
            states.expire(self.now, self.settings.state_days)
        if is_new and moment.host != "python":
            self._catch_up()
        self._save_state()
        unannounced = moment.compacted and not states.next_cycle(self.key, self.now)
        if moment.compacted and not moment.agent_id:
            self.call.personal.recall.mark_compacted(moment.session_id)
        states.note_pressure(self.key, moment.used_tokens, moment.limit_tokens, self.now)
        main = not (moment.subagent or moment.agent_id)
        # What the prompt asks for is chosen first, so that it is given in full and not as a line of the pack.
        memories = [self._for_prompt(), self._for_failure(), self._for_files()]
        pack = self._pack() if main and (moment.event != "tool" or moment.compacted) else ""
        notice = (self._recovery(unannounced) or self._pressure() or self._reminder(is_new)) if main else ""
        parts = [part for part in (pack, *memories, notice) if part]
        if parts:
            self._save_state()
        return "\n".join(parts)

    def _catch_up(self) -> None:
        """Capture what the last conversation logged late, unless a backfill holds the lock."""
        recall = self.call.personal.recall
        with suppress(StoreError), recall.storage.lock.held(_LOCK_SECONDS):
            recall.catch_up(seconds=0)  # one part of a long log, which the hooks go on with

    def _save_state(self) -> None:
        workspace, pressure = self.call.workspace, self.call.settings.pressure
        offers_files = self.settings.anchors and self._room() >= blocks.SHORTEST_ITEM * 2
        watch = {
            "ratio": pressure.ratio if pressure.notice and not self.moment.subagent else 0,
            "root": str(workspace.root) if workspace and workspace.root and offers_files else None,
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
        if not (record := hit.record):
            return hit.text.strip() != self.moment.prompt.strip()  # the prompt itself is no news
        return not (record.retracted_at or self.host_memory.holds(record))

    def _search(self, text: str, mode: Literal["prompt", "error"], most: int, with_turns: bool) -> list[Hit]:
        if self._room() < blocks.SHORTEST_ITEM * 2:
            return []
        query = Query(
            text=as_query(text),
            tier="all" if with_turns else "archive",
            limit=most + _SPARE_HITS,
            workspaces=self.call.keys,
            exclude_ids=frozenset(self.states.shown(self.key)),
            hide_context_of=self.moment.session_id,
        )
        return [hit for hit in run_query(self.call, self.libraries, query, mode).hits if self._may_give(hit)][:most]

    def _for_prompt(self) -> str:
        if not self.settings.memories or not self.moment.prompt.strip():
            return ""
        hits = self._search(self.moment.prompt, "prompt", self.settings.max_items, self.settings.turns)
        return self._memories(hits, blocks.NOTES, "prompt")

    def _for_failure(self) -> str:
        if not self.settings.failures or not self.moment.error:
            return ""
        return self._memories(self._search(self.moment.error, "error", 1, False), blocks.FAILURE_NOTES, "failure")

    def _for_files(self) -> str:
        call = self.call
        if not self.settings.anchors or not self.moment.files or not call.workspace or not call.workspace.root:
            return ""
        paths, shown = anchor_paths(str(call.workspace.root), self.moment.files), self.states.shown(self.key)
        hits = []
        for library in self.libraries:
            ids = library.archive.catalogue.anchored_to(paths, call.keys, self.now)
            for record in library.archive.views(name for name in ids if name not in shown):
                hit = Hit(id=record.id, text=record.content, score=0, record=present(call, library, record))
                hidden = exceptions_in(call, call.keys, only=record.id) or is_outranked(
                    call, self.libraries, library, record, call.keys
                )
                if self._may_give(hit) and not hidden:
                    hits.append(hit)
                else:
                    self.states.claim(self.key, record.id)  # or the hook's quick look would find it every time
        return self._memories(hits[: self.settings.max_items], blocks.FILE_NOTES, "file")

    def _memories(self, hits: list[Hit], heading: str, why: str) -> str:
        room = min(self.settings.max_chars, self._room()) - len(blocks.wrap("memories", [heading]))
        hits = [hit for hit in hits[: max(room // blocks.SHORTEST_ITEM, 0)] if self.states.claim(self.key, hit.id)]
        if not hits:
            return ""
        # Short ones are given whole, and leave their share to the long ones.
        lines: dict[str, str] = {}
        for hit in sorted(hits, key=lambda hit: len(hit.text)):
            lines[hit.id] = blocks.item(hit, room // (len(hits) - len(lines)) - 1)
            room -= len(lines[hit.id]) + 1
        text = blocks.wrap("memories", [heading, *(lines[hit.id] for hit in hits)])
        self.states.spend(self.key, len(text))
        return self._logged(text, "memories", why, hits)

    def _pack(self) -> str:
        if not self.settings.session or not self.states.claim(self.key, PACK):
            return ""
        shown = self.states.shown(self.key)
        lines: list[str] = []
        given: list[Hit] = []
        left_out = 0
        room = self.settings.session_chars - len(blocks.wrap("session", [blocks.GUIDE, blocks.NOTES])) - 60
        for section in pack_sections(self.call, self.libraries, self.host_memory, resuming=not self.moment.compacted):
            heading = [section.heading]
            for hit in section.hits:
                if hit.id in shown or not self._may_give(hit):
                    continue
                new = [*heading, blocks.item(hit, section.item_chars)]
                if (size := sum(len(line) + 1 for line in new)) > room:
                    left_out += bool(hit.record)
                    continue
                self.states.claim(self.key, hit.id)
                lines, given, room, heading = lines + new, [*given, hit], room - size, []
        if not lines and self.moment.host == "python":  # a Python agent need not have our tools
            return ""
        more = [f"{left_out} more did not fit: expmem_search finds them."] if left_out else []
        text = blocks.wrap("session", [blocks.GUIDE, *([blocks.NOTES] if lines else []), *lines, *more])
        return self._logged(text, "session", "start", given)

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
        if self.moment.event == "tool" or _REMINDED in self.states.shown(self.key):
            return ""
        if background.is_working(self.call.store.home):
            return ""
        run = (runs.open_over_conversations(self.call) if is_new else None) or runs.open_if_due(self.call)
        if not run or not self.states.claim_reminder(run.id, self.now):
            return ""
        self.states.claim(self.key, _REMINDED)
        return self._logged(blocks.reflection_notice(run), "reflection", run.trigger)

    def _logged(self, text: str, kind: blocks.BlockKind, why: str, hits: Sequence[Hit] = ()) -> str:
        items = [{"id": hit.id, "score": hit.score, "scoreComponents": hit.score_components} for hit in hits]
        self.states.log(self.key, "injected", {"kind": kind, "why": why, "chars": len(text), "items": items}, self.now)
        return text
