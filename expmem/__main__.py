"""The `expmem` command."""

import sys


def main() -> int:
    arguments = sys.argv[1:]
    # A hook runs around every prompt and tool call, so it must not wait for typer or pydantic to load.
    if arguments[:1] == ["hook"] and len(arguments) > 1 and "--help" not in arguments:
        from expmem.hosts import hook

        return hook.main(arguments[1:])
    if arguments[:1] == ["search"]:
        from expmem.hosts.hook import trim_start_up

        trim_start_up()
    from expmem.cli import app

    return app.main(arguments)


if __name__ == "__main__":
    sys.exit(main())
