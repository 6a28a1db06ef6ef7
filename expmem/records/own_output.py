"""Tells expmem's own output from real evidence, so that no claim is verified by quoting it back."""

import re
from pathlib import Path

from expmem.archive.anchors import relative_to_workspace
from expmem.core.call import Call
from expmem.disk.layout import PROJECT_FOLDER
from expmem.model.ids import SHORT_ID
from expmem.model.record import KINDS, RecordFile
from expmem.model.turn import Turn
from expmem.recall.log_reader import is_own_call

# A subagent's answer is a model's words. What its own tools returned is in its own log, and counts.
_RELAYING_TOOL = r"(?i)expmem|agent|^task$|send_?message"
_RECORDS_FOLDER = rf"archive[/\\]+(?:{'|'.join(KINDS)})\b"
_RECORD_FILE = r'(?s)"schemaVersion\\?": ?2,.{0,200}?"(?:content|title|kind)\\?":'
_SHORT_ID = rf"(?<![0-9a-f])[0-9a-f]{{{SHORT_ID}}}(?![0-9a-f])"


def is_own_result(call: Call, record: RecordFile | None, result: Turn) -> bool:
    """Say whether a tool's result may have come from the store. Its text opens with what the tool was called on."""
    subject = result.text.partition("\n")[0]
    # A script can strip every mark of ours. But a claim that is copied from a result is the later of the two.
    echoes_claim = (
        record and result.at > record.created_at and " ".join(record.content.split()) in " ".join(result.text.split())
    )
    return bool(
        echoes_claim
        or re.search(_RELAYING_TOOL, result.speaker or "")
        or is_own_call(subject)
        or _names_a_store(call.store.home, subject)
        or _shows_a_record(call, result.text)
    )


def is_own_file(call: Call, root: Path, path: str, text: str) -> bool:
    """Say whether a file of the workspace is part of a store, or holds what came out of one."""
    relative = Path(relative_to_workspace(root, path) or path)
    home = call.store.home.resolve()
    in_store = (root / relative).is_relative_to(home) and not root.is_relative_to(home)
    return in_store or PROJECT_FOLDER in relative.parts or _shows_a_record(call, text)


def _names_a_store(home: Path, subject: str) -> bool:
    parents = "|".join((re.escape(str(home.parent)), "~", r"\$HOME"))
    name = re.escape(home.name)
    whole = rf"(?:{parents})[/\\]{name}[/\\]?(?![\w./\\-])"
    part = rf"{name}[/\\](?:archive|recall|libraries|reflection-runs)\b"
    return bool(re.search(f"{whole}|{part}|{_RECORDS_FOLDER}", subject))


def _shows_a_record(call: Call, text: str) -> bool:
    """Say whether the text has the form of a record's file, or a record's id, which we print with every record."""
    catalogues = [library.archive.catalogue for library in call.libraries()]
    ids = set(re.findall(_SHORT_ID, text))
    return bool(re.search(_RECORD_FILE, text)) or any(
        catalogue.starting_with(start) for start in ids for catalogue in catalogues
    )
