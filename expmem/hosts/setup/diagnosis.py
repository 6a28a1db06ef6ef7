"""The hosts' part of `expmem doctor`."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from expmem.hosts.error_log import describe, last_failure
from expmem.hosts.host import Host
from expmem.hosts.registry import all_hosts
from expmem.hosts.setup import file_changes
from expmem.hosts.setup.interface import Check, Launcher


@dataclass(frozen=True)
class Diagnosis:
    checks: list[Check]
    last_error: dict[str, str] | None


def diagnose(home: Path) -> Diagnosis:
    """Make a real round trip through each host that is set up, on a temporary store. Nothing is written to `home`."""
    checks = [check for host in all_hosts() if host.setup().detected() for check in _checks(host, home)]
    return Diagnosis(checks, last_failure(home))


def registrations(home: Path) -> list[Check]:
    """Say of each host on this machine whether it is set up. For `doctor`, one that is not is no fault."""
    checks = []
    for host in (host for host in all_hosts() if host.setup().detected()):
        try:
            checks.append(Check(host.name, "registration", _is_set_up(host, home), ""))
        except Exception as error:  # a host's files can hold anything
            checks.append(Check(host.name, "registration", False, describe(error)))
    return checks


def _is_set_up(host: Host, home: Path) -> bool:
    return bool(file_changes.plan(host.setup().edits(Launcher(home)), removing=True))


def _checks(host: Host, home: Path) -> list[Check]:
    try:
        if not _is_set_up(host, home):
            return [Check(host.name, "registration", True, f"Not set up. `expmem setup {host.name}` adds it.")]
        with tempfile.TemporaryDirectory(prefix="expmem-doctor-", ignore_cleanup_errors=True) as folder:
            checks = host.setup().checks(home, Path(folder, "store"))
        if problem := host.setup().version_problem():
            checks.append(Check(host.name, "version", False, problem))
        return checks
    except Exception as error:  # a host's files can hold anything, and the other hosts are still worth checking
        return [Check(host.name, "registration", False, describe(error))]
