"""The `expmem` command."""

import gc
import os
import sys


def main() -> int:
    if sys.getfilesystemencoding() == "ascii":
        # Under the C locale Python may be unable to name most files, and only a new start changes that.
        os.environ["PYTHONUTF8"] = "1"  # for the processes that this one starts
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    arguments = sys.argv[1:]
    # A hook runs around every prompt and tool call, so it must not wait for typer or pydantic to load.
    if arguments[:1] == ["hook"] and len(arguments) > 1 and "--help" not in arguments:
        from expmem.hosts import hook_command

        return hook_command.main(arguments[1:])
    if arguments[:1] in (["search"], ["--help"]):
        from expmem.start_up import put_off_metadata, trim_start_up

        trim_start_up()
        put_off_metadata()
    from expmem.cli import app

    code = app.main(arguments)
    gc.freeze()  # or Python would walk through every loaded module's objects on its way out
    return code


if __name__ == "__main__":
    sys.exit(main())
