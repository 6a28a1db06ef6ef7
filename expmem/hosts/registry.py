"""The hosts that expmem can be set up in."""

from expmem.hosts.claude_setup import ClaudeSetup
from expmem.hosts.codex_setup import CodexSetup
from expmem.hosts.dsh_setup import DshSetup
from expmem.hosts.setup_interface import HostSetup

_SETUPS: list[HostSetup] = [ClaudeSetup(), CodexSetup(), DshSetup()]
HOSTS = {host.name: host for host in _SETUPS}
