from archive.conftest import command  # noqa: F401
