"""Reads Codex's memory, in both of its layouts: `memories` and `memories_v2`."""

import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath

from expmem import Draft, Place, Scan, SourceFile

from ..fields import first_value, split_bare_header, split_front_matter
from ..folder import is_link, read_markdown, report_link, walk
from ..markdown import first_heading
from ..notes import note_drafts, section_drafts
from .handbook import cwd_path, handbook_drafts

# The newer first: where both summarise one thread, the first summary is the one imported.
_LAYOUTS = ("memories_v2", "memories")
_NOT_MEMORY = {
    r"raw_memories\.md": "it repeats the rollout summaries",
    r"phase2_workspace_diff\.md": "it is a scratch file of Codex",
    r"extensions/[^/]+/instructions\.md": "it holds instructions for Codex itself",
    r"extensions/external_agent_import/.*": "it is a copy of another agent's memory",
    r"skills/[^/]+/(?!SKILL\.md$).*": "it is a supporting file of a skill",
}


def default_folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").expanduser().absolute()


def list_files(folder: Path) -> list[Path]:
    return [path for layout in _layouts(folder) if not _is_behind_link(folder, layout) for path in walk(layout)]


def scan(folder: Path) -> Scan:
    # Codex deletes what has not been used for a while, which says nothing about its truth.
    found = Scan(tags=("codex",), deletion_retracts=False, per_machine=True)
    for layout in _layouts(folder):
        if _is_behind_link(folder, layout):
            found.files.append(report_link(layout, f"--codex-dir {layout}"))
        else:
            found.folders.append(layout)
            found.files += [_read(layout, path) for path in walk(layout)]
    return found


def _is_behind_link(folder: Path, layout: Path) -> bool:
    return layout != folder and is_link(layout)


def _layouts(folder: Path) -> list[Path]:
    """Return the memory folders in Codex's home, or the folder itself if it is not such a home."""
    layouts = [folder / name for name in _LAYOUTS if os.path.isdir(folder / name)]
    is_home = folder == default_folder() or folder.name == ".codex" or os.path.exists(folder / "config.toml")
    return layouts if layouts or is_home or not os.path.isdir(folder) else [folder]


def _read(layout: Path, path: Path) -> SourceFile:
    name = path.relative_to(layout).as_posix()
    for pattern, reason in _NOT_MEMORY.items():
        if re.fullmatch(pattern, name):
            return SourceFile(path, reason=reason)
    key = f"{'v2' if layout.name == 'memories_v2' else 'v1'}/{name}"
    if name == "MEMORY.md":
        return read_markdown(path, partial(handbook_drafts, key), if_none="it holds no knowledge")
    if name == "memory_summary.md":
        return read_markdown(path, partial(_summary_drafts, key), if_none="it is only an index")
    parse = _rollout_drafts if name.startswith("rollout_summaries/") else _other_drafts
    return read_markdown(path, partial(parse, key, PurePosixPath(name)))


def _summary_drafts(key: str, text: str) -> list[Draft]:
    body = re.sub(r"\Av\d+[ \t]*(\n|\Z)", "", split_front_matter(text)[1])
    drafts = section_drafts(key, body, place=Place(), untitled="Memory summary")
    return [draft for draft in drafts if not re.fullmatch(r"what.s in memory", draft.title, re.IGNORECASE)]


def _rollout_drafts(key: str, name: PurePosixPath, text: str) -> list[Draft]:
    fields, body = split_front_matter(text)
    if not fields:
        fields, body = split_bare_header(body)
    # The rest of the file's name is the model's wording, which changes when the summary is written again.
    if thread := first_value(fields, "thread_id"):
        key = f"thread/{thread}"
    heading = first_heading(body)
    opening, _, rest = body.partition("\n")
    if opening.strip() == f"# {heading}" and rest.strip():
        body = rest.strip()
    drafts = note_drafts(key, name, fields, body, place=_place(first_value(fields, "cwd")))
    return [replace(draft, title=heading or draft.title) for draft in drafts]


def _other_drafts(key: str, name: PurePosixPath, text: str) -> list[Draft]:
    fields, body = split_front_matter(text)
    # A skill's headings are labels such as "Procedure"; its folder has its name.
    if name.name == "SKILL.md":
        label = "" if first_value(fields, "description") else re.sub("[-_]", " ", name.parent.name).capitalize()
        return note_drafts(key, name, fields, body, place=Place(), label=label)
    drafts = note_drafts(key, name, fields, body, place=_place(first_value(fields, "cwd")))
    asked_by_user = name.is_relative_to("extensions/ad_hoc")
    return [replace(draft, kind="habit") for draft in drafts] if asked_by_user else drafts


def _place(cwd: str) -> Place:
    return Place((cwd_path(cwd),)) if cwd else Place()
