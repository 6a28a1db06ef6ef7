"""The hosts that expmem can be set up in."""

from expmem.hosts.claude.setup import ClaudeSetup
from expmem.hosts.codex.setup import CodexSetup
from expmem.hosts.dsh.setup import DshSetup
from expmem.hosts.setup.interface import HostSetup

_SETUPS: list[HostSetup] = [ClaudeSetup(), CodexSetup(), DshSetup()]
HOSTS = {host.name: host for host in _SETUPS}
