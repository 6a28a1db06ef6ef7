"""Every test runs in scratch homes, and without the embedding model unless it asks for `real_model`."""

import gc
import os
import shutil
from pathlib import Path

import pytest

# Kept between runs, so that the model is downloaded once.
MODEL_CACHE = os.environ.get("HF_HOME") or str(Path(__file__).parent.parent / ".cache" / "huggingface")


@pytest.fixture(autouse=True)
def scratch_homes(tmp_path_factory, monkeypatch):
    user = tmp_path_factory.mktemp("user")
    for name in list(os.environ):
        hosts = ("CLAUDE", "CODEX_", "DSH_", "OPENCODE_", "COPILOT_", "QWEN_", "GEMINI_")
        if name.startswith(("EXPMEM_", *hosts, "GIT_", "XDG_")):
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
    if shutil.which("claude"):  # `setup` and `doctor` ask it for its version, and the machine's own must never run
        stand_in = tmp_path_factory.mktemp("bin") / ("claude.cmd" if os.name == "nt" else "claude")
        stand_in.touch(0o755)
        monkeypatch.setenv("PATH", str(stand_in.parent), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path_factory.mktemp("project"))
    return user


@pytest.fixture
def home(scratch_homes):
    """The store's folder, which does not exist yet."""
    return scratch_homes / ".expmem"


@pytest.fixture(scope="session")
def model_problem():
    """Why the model cannot be had, or None. It is downloaded here, so that no test depends on another for it."""
    if "WINEPREFIX" in os.environ:
        return "onnxruntime aborts under Wine"
    from expmem.retrieval.embedding.embedder import Embedder
    from expmem.settings import Settings

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", MODEL_CACHE)
        patch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
        embedder = Embedder(Settings().model)
        embedder.fetch(progress=False)
        return embedder.problem


@pytest.fixture
def real_model(model_problem, monkeypatch):
    if model_problem:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(model_problem)
    monkeypatch.delenv("EXPMEM_MODEL")
    monkeypatch.setenv("HF_HOME", MODEL_CACHE)


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks through all that the tests have imported
