"""The ways to settle each type of item, as commands that reach the same store, workspace and library."""

import shlex
import subprocess
import sys
from pathlib import Path

from expmem.config import find_home
from expmem.core.call import Call
from expmem.model.record import Record
from expmem.records import links
from expmem.upkeep.review.entries import Finding
from expmem.upkeep.review.report import ReviewAction, ReviewChoice, ReviewItemType

_SPELLING: dict[ReviewAction, str] = {
    "verify": "verify {}",
    "resolve": "resolve {}",
    "keep": "review --keep {} {}",
    "confirm": "confirm {}",
    "pin": "edit {} --pin",
    "cool": "heat {} --by -1",
    "forget": "forget {}",
    "edit": "edit {} NEW-TEXT",
    "renew": "edit {} --ttl-days 0",
}


class Chooser:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._libraries = call.libraries()
        self._flags = _flags(call)

    def choices(self, type_: ReviewItemType, finding: Finding, records: list[Record]) -> list[ReviewChoice]:
        record = records[0]
        if len(records) == 2:
            return self._for_a_pair(type_, finding, records)
        if type_ == "lesson":
            ways: dict[str, ReviewAction] = {"Keep it": "verify", "Edit it": "edit", "Drop it": "forget"}
            return [self._choice(label, action, record) for label, action in ways.items()]
        forget = self._choice("Forget it", "forget", record)
        if type_ == "expired":
            return [self._choice("Keep it for good", "renew", record), forget]
        if type_ == "conflict":
            vouch = self._choice("Vouch for it", "verify", record)
            return [self._choice("End the dispute", "resolve", record), vouch, forget]
        confirm = self._choice("It still holds", "confirm", record)
        if type_ == "stale":
            return [confirm, forget]
        others = [self._choice("Pin it", "pin", record), self._choice("Let it fade", "cool", record)]
        # Anchors can be renewed only where their files are.
        elsewhere = record.anchors and finding.entries[0].workspaces(self._call).isdisjoint(self._call.keys)
        return others if elsewhere else [confirm, *others]

    def _for_a_pair(self, type_: ReviewItemType, finding: Finding, records: list[Record]) -> list[ReviewChoice]:
        (one, other), entries = records, finding.entries
        same_library = entries[0].library is entries[1].library
        choices = []
        for winner, loser, wins, loses in ((one, other, entries[0], entries[1]), (other, one, entries[1], entries[0])):
            if not same_library:
                choices.append(self._choice(f"Forget {loser.short_id}", "forget", loser))
            elif type_ != "duplicate" or wins.is_global or not loses.is_global:  # a copy needs no exception
                # Only a verified record displaces a verified one, and `resolve` would drop a verification.
                vouched = links.is_vouched_for(winner) or links.is_vouched_for(loser)
                label = f"{'Vouch for' if vouched else 'Keep'} {winner.short_id}, supersede {loser.short_id}"
                label += " in its workspace" if loses.is_global and not wins.is_global else ""
                choices.append(self._choice(label, "verify" if vouched else "resolve", winner, loser))
        if one.key and one.key == other.key and same_library and entries[0].is_global == entries[1].is_global:
            return choices
        both = self._choice("Keep both", "keep", one, other)
        # A project may well differ from the global rule, and nothing is forgotten as a first resort.
        harmless = not same_library or (type_ == "disagreement" and entries[0].is_global != entries[1].is_global)
        return [both, *choices] if harmless or finding.may_both_hold else [*choices, both]

    def _choice(self, label: str, action: ReviewAction, record: Record, other: Record | None = None) -> ReviewChoice:
        names = [self._name(each) for each in (record, other) if each]
        words = _SPELLING[action].format(*names).split()
        if other and action != "keep":
            words += ["--supersedes", names[1]]
        join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
        return ReviewChoice(
            label, join(["expmem", *words, *self._flags]), action, record.id, other.id if other else None
        )

    def _name(self, record: Record) -> str:
        same_start = {
            id_ for library in self._libraries for id_ in library.archive.catalogue.starting_with(record.short_id)
        }
        return record.short_id if len(same_start) == 1 else record.id


def _flags(call: Call) -> list[str]:
    """Return what a command typed in the current folder would not find by itself."""
    flags = []
    if call.workspace and call.workspace.root != Path.cwd().resolve():
        flags += ["--workspace", str(call.workspace.root or call.keys[0])]
    if call.chosen_name != call.at(library_name=None, session_id=None).chosen_name or not call.workspace:
        flags += ["--library", call.chosen_name]
    if call.store.home != find_home():
        flags += ["--home", str(call.store.home)]
    return flags
