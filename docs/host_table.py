"""The table of what works in which host. A cell says yes only where pytest collects a real-host test that shows it."""

import os
import re
import subprocess
import sys
from pathlib import Path

from expmem.hosts.host import Host
from expmem.hosts.registry import all_hosts

TESTS = Path(__file__).resolve().parents[1] / "tests" / "real_hosts"
# These drive a browser, or need wheels, and show nothing that is in the table.
_LEFT_OUT = ("test_page.py", "test_dsh_web.py", "test_upgrade.py")

_SHARED = "a_rule_learned_in_claude_code_arrives"
_MOMENTS = "memories_rules_and_guards_come_at_their_moments"
_NOTICE = "the_notice_comes_at_70_percent_of_where_the_host_compacts"
_SUBAGENT = "a_subagent_gets_the_rules"
_IMPORT = "Import of its own memory"
# How the names of the tests begin that show each row.
SHOWN_BY = {
    "The tools, approved": ("a_write_is_offered_at_once", _SHARED),
    "Memory shared with another host": ("a_memory_saved_in_one_host", _SHARED),
    "The session pack": ("a_correction_is_in_the_first_request", _SHARED),
    "Memories at a prompt": ("a_memory_saved_in_one_host", _MOMENTS),
    "Memories at a failure": ("a_shell_command_that_fails", _MOMENTS),
    "The same when a pipe hides it": ("an_error_that_a_pipe_hides", _MOMENTS),
    "Rules at the act": ("a_rule_comes_again_at_its_command", _MOMENTS),
    "Guards": ("a_guard_stops_a_command", _MOMENTS),
    "Rules in a subagent": ("a_subagents_first_request_has_the_rules", _SUBAGENT),
    "Capture and backfill": ("a_private_conversation_is_told_nothing", _MOMENTS),
    "The pressure notice, up to a real compaction": (_NOTICE,),
    "Background reflection": ("a_run_is_completed_with_no_tool", "background_reflection_runs"),
    _IMPORT: (f"{_SUBAGENT}_and_the_hosts_own_memory",),
    "Private conversations": ("a_private_conversation_is_told_nothing",),
    "Going on when expmem crashes or is gone": ("the_turn_goes_on",),
}


def rows() -> list[list[str]]:
    """Return the headings, and then the rows."""
    hosts, tests = all_hosts(), _collected()
    pins = dict(re.findall(r"^([A-Z]+)=(\S+)", (TESTS / "install").read_text("utf-8"), re.MULTILINE))
    for start in (start for starts in SHOWN_BY.values() for start in starts):
        assert any(name.startswith(start) for name, _ in tests), f"no real-host test begins with test_{start}"
    return [
        ["", *(f"[{host.short_title}](hosts/{_page(host)})" for host in hosts)],
        ["Version that was run", *(pins[host.name.upper()] for host in hosts)],
        *([row, *(_cell(row, host, tests) for host in hosts)] for row in SHOWN_BY),
    ]


def _cell(row: str, host: Host, tests: list[tuple[str, str]]) -> str:
    if any(name.startswith(SHOWN_BY[row]) and host.name == run_in for name, run_in in tests):
        return "yes"
    if row == _IMPORT:
        return "from samples" if host.memory_files else "has none"
    return "not run"


def _collected() -> list[tuple[str, str]]:
    """Return the name and the parameter of each test. Collecting them starts no host, and needs none installed."""
    files = [path for path in TESTS.glob("test_*.py") if path.name not in _LEFT_OUT]
    command = [sys.executable, "-m", "pytest", "--collect-only", "-q", "-p", "no:cacheprovider", *map(str, files)]
    listed = subprocess.check_output(command, env=os.environ | {"REAL_HOSTS_DIR": ""}, text=True)
    return re.findall(r"::test_(\w+)\[(\w+)\]", listed)


def _page(host: Host) -> str:
    (page,) = Path(__file__).with_name("hosts").glob(f"{host.name}*.md")
    return page.name
