"""`expmem hook HOST`: reads the arguments without typer, which is slow to import, and starts that host's hook."""

import os
import sys

from expmem.hosts.registry import BORROWS_HOOKS, PACKAGES, get_host


def main(arguments: list[str]) -> int:
    name, *flags = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else [word])]
    if name in PACKAGES and flags == ["--plugin"]:
        from expmem.hosts.plugins import is_set_up

        return 0 if is_set_up(name) else main([name])
    named_home = flags[1] if len(flags) == 2 and flags[0] in ("--home", "--root-dir") else None
    if name not in PACKAGES or (flags and not named_home):
        print(f"expmem: usage: expmem hook {'|'.join(PACKAGES)} [--home DIR]", file=sys.stderr)
        return 1  # 2 would tell a host to block the prompt
    if any(name != host and variable in os.environ for host, variable in BORROWS_HOOKS.items()):
        sys.stdin.buffer.read()
        return 0  # that host has run its own hook of ours for this event
    # As config.find_home, which needs pathlib.
    home = os.path.realpath(os.path.expanduser(named_home or os.environ.get("EXPMEM_HOME") or "~/.expmem"))
    return get_host(name).hook().run(home)
