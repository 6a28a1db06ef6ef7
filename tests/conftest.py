"""Every test runs in scratch homes, and without the embedding model unless it asks for `real_model`."""

import os
from pathlib import Path

import pytest

# Kept between runs, so that the model is downloaded once.
MODEL_CACHE = os.environ.get("HF_HOME") or str(Path(__file__).parent.parent / ".cache" / "huggingface")


@pytest.fixture(autouse=True)
def scratch_homes(tmp_path_factory, monkeypatch):
    user = tmp_path_factory.mktemp("user")
    for name in list(os.environ):
        if name.startswith(("EXPMEM_", "CLAUDE", "CODEX_", "DSH_", "GIT_", "XDG_")):
            monkeypatch.delenv(name)
    folders = {
        "HOME": user,
        "USERPROFILE": user,
        "EXPMEM_HOME": user / ".expmem",
        "CLAUDE_CONFIG_DIR": user / ".claude",
        "CODEX_HOME": user / ".codex",
        "DSH_HOME": user / ".dsh",
        "HF_HOME": user / "huggingface",
    }
    for name, folder in folders.items():
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("EXPMEM_MODEL", "none")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.chdir(tmp_path_factory.mktemp("project"))
    return user


@pytest.fixture
def home(scratch_homes):
    """The store's folder, which does not exist yet."""
    return scratch_homes / ".expmem"


@pytest.fixture
def real_model(monkeypatch):
    monkeypatch.delenv("EXPMEM_MODEL")
    monkeypatch.setenv("HF_HOME", MODEL_CACHE)
