"""Starts background reflection from a hook, which does not wait for it."""

import os
import sys


def start_reflection(home: str, ended_session: str = "") -> None:
    """Start the worker, if the user has turned it on.

    The hook's own process does this. A warm one may belong to another host, and lack the variables of the login.
    """
    if not os.path.exists(os.path.join(home, "local", "background-reflection.json")):
        return
    import subprocess

    detached = 0
    if sys.platform == "win32":
        detached = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    try:
        subprocess.Popen(
            [sys.executable, "-P", "-m", "expmem.hosts.reflection.worker", home, ended_session],
            cwd=home,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=detached,
        )
    except OSError as error:  # the conversation still gets its memories
        from expmem.hosts.error_log import log_failure

        log_failure(home, "reflection", error)
