"""Finds the store and reads config.toml. Standard library only, because hooks cannot afford pydantic."""

import os
from pathlib import Path
from typing import Any

from expmem import limits
from expmem.errors import InvalidInput


def find_home(home: str | os.PathLike[str] | None = None) -> Path:
    return Path(home or os.environ.get("EXPMEM_HOME") or "~/.expmem").expanduser().resolve()


def is_on(value: object) -> bool:
    """Read a switch the way the settings model does, whether it came from TOML or from a variable."""
    return str(value).strip().lower() not in {"", "0", "false", "f", "no", "n", "off", "none"}


def is_private() -> bool:
    return is_on(os.environ.get("EXPMEM_OFF"))


def read_config(home: Path) -> dict[str, Any]:
    path = home / "config.toml"
    try:
        with open(path, "rb") as file:
            data = file.read(limits.CONFIG_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    return parse_config(data, path)


def parse_config(data: bytes, path: Path) -> dict[str, Any]:
    import re
    import tomllib

    if len(data) > limits.CONFIG_BYTES:
        raise InvalidInput(f"{path} is larger than the limit of {limits.CONFIG_BYTES // 2**20} MB")
    too_deep = InvalidInput(f"{path} is nested too deeply")
    # The memory that tomllib needs for a key such as a.b.c grows with the square of its parts.
    lines = (line for line in data.splitlines() if not line.lstrip().startswith(b"#"))
    if any(len(re.findall(rb"""\.\s*[\w"'-]""", line)) > limits.NESTING for line in lines):
        raise too_deep
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except RecursionError:
        raise too_deep from None
    except ValueError as error:  # TOML's own errors, and a number with thousands of digits
        raise InvalidInput(f"{path}: {error}") from None


def variable_of(*name: str) -> str:
    return "_".join(("expmem", *name)).upper()


def raw_setting(config: dict[str, Any], *name: str) -> Any:
    """Return one unchecked setting, such as `("pressure", "ratio")`: its variable, else config.toml, else None."""
    value: Any = config
    for part in name:
        value = value.get(part) if isinstance(value, dict) else None
    return os.environ.get(variable_of(*name), "").strip() or value
