"""Keeps the examples away from your own store and your agents' folders."""

import os
import tempfile
from pathlib import Path


def use_scratch_home() -> Path:
    """Point this process, and those that it starts, at a new temporary folder. Only the model's cache is shared."""
    os.environ.setdefault("HF_HOME", str(Path(__file__).resolve().parent.parent / ".cache" / "huggingface"))
    home = Path(tempfile.mkdtemp(prefix="expmem-example-"))
    os.environ["HOME"] = os.environ["USERPROFILE"] = str(home)
    for name in ("QWEN_HOME", "QWEN_RUNTIME_DIR", "GEMINI_CLI_HOME"):
        os.environ.pop(name, None)
    folders = {"EXPMEM_HOME": ".expmem", "CLAUDE_CONFIG_DIR": ".claude", "CODEX_HOME": ".codex", "DSH_HOME": ".dsh"}
    os.environ.update({variable: str(home / name) for variable, name in folders.items()})
    for name in [name for name in os.environ if name.startswith(("OPENCODE_", "COPILOT_", "XDG_"))]:
        del os.environ[name]  # these hosts' folders then lie in the new home
    return home
