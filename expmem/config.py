"""Finds the store and reads config.toml. Standard library only, because hooks cannot afford pydantic."""

import os
from pathlib import Path
from typing import Any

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
        data = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return {}
    import tomllib

    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except RecursionError:
        raise InvalidInput(f"{path} is nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        raise InvalidInput(f"{path}: {error}") from None


def variable_of(*name: str) -> str:
    return "_".join(("expmem", *name)).upper()


def raw_setting(config: dict[str, Any], *name: str) -> Any:
    """Return one unchecked setting, such as `("pressure", "ratio")`: its variable, else config.toml, else None."""
    value: Any = config
    for part in name:
        value = value.get(part) if isinstance(value, dict) else None
    return os.environ.get(variable_of(*name), "").strip() or value
