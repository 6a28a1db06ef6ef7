import re
import runpy

import pytest
from support import CHECKOUT

from expmem import limits

DOCS = CHECKOUT / "docs"
PAGES = [*CHECKOUT.glob("README*.md"), *DOCS.rglob("*.md")]
GENERATE = runpy.run_path(str(DOCS / "generate.py"))
every_page = pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)


def text_of(page):
    return page.read_text(encoding="utf-8")


def test_the_generated_pages_are_current():
    behind = [name for name, text in GENERATE["pages"]().items() if text_of(DOCS / name) != text]
    assert not behind, "run: python docs/generate.py"


@every_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text_of(page), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.fixture(scope="module")
def flags():
    commands = GENERATE["commands"]()
    return {name: {flag for p in command.params for flag in (*p.opts, *p.secondary_opts)} for name, command in commands}


@every_page
def test_every_command_and_flag_shown_exists(page, flags):
    text = text_of(page)
    in_blocks = "\n".join(re.findall(r"```(?:sh|bash|console)\n(.*?)```", text, re.DOTALL))
    for line in re.findall(r"^(?:\$ )?(expmem [a-z][^#|\n]*)", in_blocks, re.MULTILINE) + re.findall(
        r"`(expmem [a-z][^`]*)`", text
    ):
        words = re.sub(r"\"[^\"]*\"|'[^']*'", "", line).split()
        known = [names for name, names in flags.items() if name.split()[: len(words)] == words[: len(name.split())]]
        assert known, line
        assert set(re.findall(r"(?<![\w-])--[a-z-]+", " ".join(words))) <= {"--help"}.union(*known), line


def test_both_readmes_list_every_page_and_agree_on_commands_and_figures():
    english, chinese = (text_of(CHECKOUT / name) for name in ("README.md", "README.zh-CN.md"))
    for page in DOCS.rglob("*.md"):
        link = f"({page.relative_to(CHECKOUT).as_posix()}"
        assert link in english
        assert link in chinese
    for pattern in (r"^(?:python3|pip|uv|expmem|git) [\w.-]+", r"\d+\.\d+"):
        assert sorted(re.findall(pattern, english, re.MULTILINE)) == sorted(re.findall(pattern, chinese, re.MULTILINE))


def test_every_limit_is_stated():
    stated = text_of(DOCS / "limits.md")
    for name, value in vars(limits).items():
        if name.isupper():
            assert (f"{value // 2**20:,} MB" if name.endswith("BYTES") else f"{value:,.0f}") in stated, name
