"""Makes a path from a log or a tool call fit to look up on this machine. Every hook loads this file."""

import os


def native(path: str) -> str:
    """Return the path as this system spells it. On Windows, Git Bash writes C:/Users as /c/Users."""
    if os.sep == "\\" and path[:1] == "/" and path[1:2].isascii() and path[1:2].isalpha() and path[2:3] in ("", "/"):
        return f"{path[1].upper()}:/{path[3:]}"
    return path


def is_share(path: str) -> bool:
    """Say whether Windows would take the path for a network share or a device, as it does //src/app.

    Even a test for existence then waits for that server, and offers it the user's login.
    """
    spelt = path.replace("/", "\\")
    is_drive = spelt[2:4] == "?\\" and spelt[5:6] == ":"
    return os.sep == "\\" and spelt.startswith(("\\\\", "\\??\\")) and not is_drive


def path_from(folder: str, name: str) -> str | None:
    """Return the whole path of a name in a tool call, or None if it is on a share that the folder is not on."""
    folder = native(folder)
    path = os.path.join(folder, native(name))
    drive, own_drive = (os.path.normcase(os.path.splitdrive(one)[0]) for one in (path, folder))
    return None if is_share(path) and not (drive and drive == own_drive) else path
