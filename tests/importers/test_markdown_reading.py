"""Files in, drafts out: the forms in which hosts and editors really write Markdown memory."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from expmem import limits
from expmem_importers import claude, codex
from expmem_importers.codex.handbook import handbook_drafts
from expmem_importers.fields import split_front_matter
from expmem_importers.index import read_index
from expmem_importers.markdown import sections

SAMPLES = Path(__file__).parent.parent / "samples" / "markdown-memory"
needs_posix = pytest.mark.skipif(os.name == "nt", reason="needs symbolic links and pipes")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def drafts(scan):
    return [draft for file in scan.files for draft in file.drafts]


def claude_drafts(tmp_path, files):
    return drafts(claude.scan(write(tmp_path / "-work-app" / "memory", files)))


def summary(scan):
    return [(draft.key, draft.title, draft.kind, draft.text, draft.remark, draft.place) for draft in drafts(scan)]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("Steps: build, then tag", "Steps: build, then tag"),
        ("Fixed in #212 at last", "Fixed in #212 at last"),
        ("`make` first", "`make` first"),
        ("*always* lint", "*always* lint"),
        ('"Frozen" means "no edits"', '"Frozen" means "no edits"'),
        (r'"C:\Users"', r"C:\Users"),
        (r'"say \"no\""', 'say "no"'),
        (r'"half \ud83d"', r"half \ud83d"),
        ("'it''s'", "it's"),
        ("no", "no"),
        ("2026-02-30", "2026-02-30"),
        (">-\n  folded\n  type: not a key", "folded type: not a key"),
        ("wrapped\n  on: two lines", "wrapped on: two lines"),
    ],
)
def test_a_front_matter_value_is_kept_as_written(written, read):
    fields, body = split_front_matter(f"---\ndescription: {written}\ncontent: x\ntype: user\n---\nBody")
    assert (fields["description"], fields["type"], body) == (read, "user", "Body")


@pytest.mark.parametrize(
    "text", ["---\nJust prose.\n---\nMore", "---\nWarning: hot\n---\nMore", "A\n---\nb: c\n---\n D"]
)
def test_prose_between_two_rules_is_no_front_matter(text):
    assert split_front_matter(text) == ({}, text)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.rstrip("\n"),
        lambda text: f"\n\n{text}\n\n",
        lambda text: text.replace("\n", " \t\n"),
        lambda text: text.replace(" ", "\xa0"),
        lambda text: "\n".join(f"\x1b[1;32m{line}\x1b[0m" for line in text.split("\n")),
    ],
    ids=["bom", "crlf", "cr", "no final newline", "blank lines around", "trailing spaces", "no-break spaces", "colour"],
)
@pytest.mark.parametrize("importer", [claude, codex])
def test_how_an_editor_saved_a_file_changes_nothing(tmp_path, importer, save):
    source = SAMPLES / importer.__name__.rpartition(".")[2]
    texts = {path.relative_to(source): path.read_text("utf-8-sig") for path in source.rglob("*.md")}
    # The fences in this one are code, which is kept to the letter.
    texts = {name: text for name, text in texts.items() if name.name != "debugging.md"}
    clean = summary(importer.scan(write(tmp_path / "clean", texts)))
    saved = summary(importer.scan(write(tmp_path / "saved", {name: save(text) for name, text in texts.items()})))
    assert len(clean) == 13
    assert saved == clean


def test_invalid_yaml_still_imports_with_its_title_and_type(tmp_path):
    [draft] = claude_drafts(tmp_path, {"a.md": "---\nname: Order: build, tag\ntype: feedback\n---\nBody."})
    assert (draft.title, draft.kind, draft.text) == ("Order: build, tag", "habit", "Body.")


def test_blanked_front_matter_gets_a_usable_title_and_text_after_a_hash_is_kept(tmp_path):
    files = {"blank_note.md": '---\nname: ""\n---\nBody.', "cut.md": "---\nname: Cut\ndescription: See #12 too\n---"}
    found = claude_drafts(tmp_path, files)
    assert [(draft.title, draft.text) for draft in found] == [("blank note", "Body."), ("Cut", "See #12 too")]


def test_the_index_is_read_past_line_200(tmp_path):
    filler = "".join(f"- [Note {n}](gone{n}.md)\n" for n in range(300))
    index = f"{filler}- [Late label](late.md) — late hint\n\n## Late fact\nIt lives only here.\n"
    found = claude_drafts(tmp_path, {"MEMORY.md": index, "late.md": "Body."})
    assert [(d.title, d.text, d.remark) for d in found] == [
        ("Late fact", "It lives only here.", ""),
        ("Late label", "Body.", "late hint"),
    ]


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("- [Label](my notes.md) — use --force", "use --force"),
        ("- [Label](./my%20notes.md#top): --force is safe", "--force is safe"),
        ("1. **[Label](<my notes.md>)** - a hint", "a hint"),
        ("| [Label](my notes.md) | project | a hint |", "a hint"),
        ("- Deploys: [Label](my notes.md)", "Deploys"),
        ("- `my notes.md` — a hint\n  - and more", "a hint and more"),
        ("- [[my notes]] a hint", "a hint"),
    ],
)
def test_a_pointer_makes_no_record_and_loses_no_words(line, hint):
    index = read_index(line, {"my notes.md"})
    assert (" ".join(index.hints["my notes.md"]), index.inline, index.dead_links) == (hint, "", [])


@pytest.mark.parametrize(
    "line",
    [
        "- `CHANGELOG.md` is written by hand",
        "- [The guide](https://example.com/guide.md) is out of date",
        "- [Setup](/home/dev/app/docs/setup.md) — run make first, or the tests hang",
        "- [部署](../../docs/deploy.md)：部署前必须先运行数据库迁移",
        "- The deploy needs the VPN, and takes an hour when the cache is cold, as [a](a.md) explains",
        "```\n- [a](a.md)\n```",
    ],
)
def test_a_fact_that_mentions_a_file_stays_a_fact(line):
    assert read_index(line, {"a.md"}).inline == line


def test_a_no_break_space_in_code_is_kept(tmp_path):
    [draft] = claude_drafts(tmp_path, {"a.md": "#\xa0Prices\n```\n1\xa0000\n```"})
    assert (draft.title, draft.text) == ("Prices", "# Prices\n```\n1\xa0000\n```")


def test_an_index_without_sections_is_still_knowledge(tmp_path):
    [draft] = claude_drafts(tmp_path, {"MEMORY.md": "# App\n\nLast updated: 2026-01-02\n\n- Port 81 is taken.\n"})
    assert (draft.title, draft.text) == ("App", "- Port 81 is taken.")


def test_repeated_headings_stay_apart_and_headings_in_code_cut_nothing(tmp_path):
    found = claude_drafts(tmp_path, {"MEMORY.md": "## Tips\none\n```sh\n## two\n```\n## Tips\nthree\n---\n"})
    assert [draft.text for draft in found] == ["one\n```sh\n## two\n```", "three"]
    assert len({draft.key for draft in found}) == 2


@pytest.mark.parametrize(
    ("cwd", "paths"),
    [
        (r"\\?\C:\My Games\a", (r"C:\My Games\a",)),
        ("/srv/a, /srv/b or ${HOME}/c", ("/srv/a", "/srv/b", "~/c")),
        ("mainly `/srv/a` in practice", ("/srv/a",)),
        ("/srv/a (and its worktrees)", ("/srv/a",)),
        ("/srv/r and d family", ("/srv/r and d",)),
        ("the research checkout", ("/srv/r and d",)),
        ("any repository", ()),
    ],
)
def test_the_folders_of_a_task_group_are_found_in_prose(cwd, paths):
    [draft] = handbook_drafts(
        "key",
        f"# Task Group: g\napplies_to: cwd={cwd}; reuse_rule=always\n## Task 1: t\n### rollout_summary_files\n"
        "- x.md (cwd=/srv/r and d, thread_id=1)\n## Reusable knowledge\n- A fact. [Task 1][Task 2]\n",
    )
    assert (draft.place.paths, draft.text) == (paths, "- A fact.")


def test_an_overlong_header_is_kept_once_and_not_in_every_record_of_its_group():
    call = "wide " * 1000
    found = handbook_drafts("key", f"# Task Group: g\nscope: {call}\napplies_to: cwd=/a\n## One\n1\n## Two\n2\n")
    assert [call in draft.text + draft.remark for draft in found] == [True, False, False]
    assert {draft.place.paths for draft in found} == {("/a",)}


def test_a_handbook_written_by_hand_is_split_into_its_sections():
    found = handbook_drafts("key", "# Notes\n\n## Preferences\nTabs.\n\n## Builds\nUse ninja.\n")
    assert [(d.title, d.kind, d.text) for d in found] == [
        ("Preferences", "habit", "Tabs."),
        ("Builds", "experience", "Use ninja."),
    ]


def test_both_codex_layouts_are_found_and_the_rest_of_its_home_is_left_alone(scratch_homes):
    files = {
        "memories/memory_summary.md": "v1\n## General Tips\nOld layout.",
        "memories_v2/memory_summary.md": "v1\n## General Tips\nNew layout.",
        "memories_v2/extensions/external_agent_import/resources/x.md": "A copy.",
        "memories_v2/.git/HEAD.md": "Machinery.",
        "AGENTS.md": "Not memory.",
    }
    write(scratch_homes / ".codex", files)
    assert [draft.text for draft in drafts(codex.scan(codex.default_folder()))] == ["New layout.", "Old layout."]


@pytest.mark.parametrize(("importer", "name"), [(claude, ".claude"), (codex, ".codex")])
def test_a_hosts_home_without_memory_gives_nothing(scratch_homes, importer, name):
    folder = write(scratch_homes / name, {"AGENTS.md": "Rules.", "skills/a/SKILL.md": "A skill."})
    assert importer.scan(folder).files == importer.scan(importer.default_folder()).files == []


def test_subagent_memory_and_a_custom_memory_folder_are_global(scratch_homes):
    files = {
        ".claude/agent-memory/reviewer/style.md": "Short reviews.",
        ".claude/settings.json": json.dumps({"autoMemoryDirectory": "~/notes"}),
        "notes/a.md": "Kept elsewhere.",
    }
    write(scratch_homes, files)
    found = drafts(claude.scan(claude.default_folder()))
    assert [(draft.text, draft.place.declared) for draft in found] == [("Short reviews.", ()), ("Kept elsewhere.", ())]


@needs_posix
def test_no_link_is_followed_and_no_pipe_is_opened(tmp_path):
    outside = write(tmp_path / "outside", {"memory/private.md": "Private."})
    memory = write(tmp_path / "projects" / "-a" / "memory", {"MEMORY.md": "- [x](../../../outside/memory/private.md)"})
    (memory / "file.md").symlink_to(outside / "memory" / "private.md")
    (memory / "folder").symlink_to(outside)
    (tmp_path / "projects" / "-b").symlink_to(outside)
    (tmp_path / "projects" / "-c").mkdir()
    (tmp_path / "projects" / "-c" / "memory").symlink_to(outside / "memory")
    os.mkfifo(memory / "pipe.md")
    scan = claude.scan(tmp_path / "projects")
    assert drafts(scan) == []
    assert {file.path.name for file in scan.files if "link" in file.reason} == {"file.md", "folder", "-b", "memory"}
    assert [file.reason for file in scan.files if file.path.name == "pipe.md"] == ["it is not a regular file"]


@needs_posix
@pytest.mark.parametrize(("importer", "name"), [(claude, "projects"), (codex, "memories"), (codex, "memories_v2")])
def test_a_linked_memory_folder_is_read_only_when_the_user_names_it(tmp_path, importer, name):
    link = tmp_path / "copy" / name
    link.parent.mkdir()
    link.symlink_to(write(tmp_path / "outside", {"-a/memory/private.md": "Private."}))
    [file] = importer.scan(link.parent).files
    assert (file.path, file.drafts, importer.list_files(link.parent)) == (link, (), [])
    assert file.reason.endswith(f"-dir {link}")
    assert [draft.text for draft in drafts(importer.scan(link))] == ["Private."]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("note".encode("utf-16-le"), "UTF-16"),
        (b"x" * (limits.MARKDOWN_BYTES + 1), "larger than the limit of 4 MB"),
        (b"- x\n" * (limits.MARKDOWN_LINES + 1), "longer than the limit of 50,000 lines"),
    ],
    ids=["utf-16", "too large", "too long"],
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause_and_spoils_no_other(tmp_path, data, cause):
    bad, good = claude.scan(write(tmp_path / "-a" / "memory", {"bad.md": data, "good.md": "Fine."})).files
    assert bad.failed
    assert cause in bad.reason
    assert good.drafts[0].text == "Fine."


PIECES = [
    *("---", "```", "# ", "## ", "### keywords", "# Task Group: ", "## Task 1", "- ", "| ", "> ", "  ", "\t", "v1"),
    *("name:", "description: ", "metadata:", "modified: 0001-01-01T00:00+09:00", "thread_id: ", "cwd: ", '"', "\\u"),
    *(
        "applies_to: cwd=",
        "/a",
        "\\\\?\\",
        "$HOME",
        "[a](a.md)",
        "[[",
        "](",
        "`a.md`",
        "\ufeff",
        "\x85",
        "\u3000",
        "\r",
    ),
    *["\n"] * 12,
]
markdown = st.lists(st.sampled_from(PIECES) | st.text(st.characters(codec="utf-8"), max_size=4), max_size=40).map(
    "".join
)
quick = settings(max_examples=150, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))


@quick
@given(markdown)
def test_any_text_gives_drafts_or_a_reason(tmp_path, text):
    names = ["MEMORY.md", "a.md", "memory_summary.md", "rollout_summaries/a.md", "skills/a/SKILL.md"]
    folder = write(tmp_path / "-a" / "memory", dict.fromkeys(names, text))
    for importer in (claude, codex):
        files = importer.scan(folder).files
        assert len(files) == len(names)
        for file in files:
            assert bool(file.drafts) != bool(file.reason)
            assert all(draft.title.strip() and draft.text.strip() for draft in file.drafts)
            assert len({draft.key for draft in file.drafts}) == len(file.drafts)


@quick
@given(markdown, markdown)
def test_cutting_a_text_into_sections_loses_no_word(before, after):
    text = f"{before}\nneedle\n{after}".replace("\r", "\n")
    assert any("needle" in part.body for part in sections(text, deepest=2))


def test_a_stray_nul_costs_one_character_but_utf_16_is_still_refused(tmp_path):
    files = {"a.md": b"Releases go to the oslo\0 cluster.", "b.md": "发布前先运行全部测试，再部署。\n".encode("utf-16")}
    stray, wide = claude.scan(write(tmp_path / "-a" / "memory", files)).files
    assert stray.drafts[0].text == "Releases go to the oslo\ufffd cluster."
    assert "UTF-16" in wide.reason
