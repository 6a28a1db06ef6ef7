"""Where an embedding model's two files are, and their download."""

import hashlib
import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from expmem.disk.files import stamp_of
from expmem.settings import Settings

_DEFAULT = Settings.model_fields["model"].default
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"  # of the default model, to which ranking is fitted
_SHA256 = (  # of its tokenizer and its network
    "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
)
_TOKENIZER = "tokenizer.json"
_NETWORKS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")


class ModelFiles(NamedTuple):
    tokenizer: Path
    network: Path


def is_folder(model: str) -> bool:
    """Say whether the setting names a folder rather than a model on the Hugging Face hub."""
    return model.startswith(("~", ".")) or Path(model).is_absolute()


def find(model: str) -> ModelFiles | None:
    """Return the model's files, if they are on this machine."""
    if is_folder(model):
        return _files_in(Path(model).expanduser())
    # The cache's documented layout, read directly: importing huggingface_hub would slow every cold start.
    repository = _hub_cache() / f"models--{model.replace('/', '--')}"
    if model == _DEFAULT:
        pinned = _files_in(repository / "snapshots" / _REVISION, _NETWORKS[:1])
        others = filter(None, map(_files_in, repository.glob("snapshots/*")))
        return pinned or next(filter(are_pinned_files, others), None)
    try:
        return _files_in(repository / "snapshots" / (repository / "refs" / "main").read_text("ascii").strip())
    except (OSError, ValueError):
        return None


def are_pinned_files(files: ModelFiles) -> bool:
    """Say whether these are the default model's files, byte for byte."""
    try:
        return all(_sha256(file, stamp_of(file.stat())) == wanted for file, wanted in zip(files, _SHA256, strict=True))
    except OSError:
        return False


def download(model: str, *, progress: bool, again: bool) -> None:
    """Fetch the files into the hub's cache; `again` replaces those that are there."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import HfApi, constants
    from huggingface_hub.utils.tqdm import silent_tqdm

    bar: Any = None if progress else silent_tqdm
    # The default model is public. Another may be the user's private one.
    hub = HfApi(token=False if model == _DEFAULT else None)
    revision = _REVISION if model == _DEFAULT else None
    # One request without retries, so that being offline is known at once.
    offered = {file.rfilename for file in hub.model_info(model, revision=revision, timeout=10).siblings or []}
    network = next((name for name in _NETWORKS if name in offered), None)
    if network is None or _TOKENIZER not in offered:
        raise FileNotFoundError(f"it has no {_TOKENIZER} with an ONNX file")
    # A large model keeps its weights in files beside the network, which comes last: with it the model counts as whole.
    weights = sorted(name for name in offered if name.startswith(network) and name != network)
    # Xet goes to Hugging Face's own servers, past a mirror. Its variable is read at import, which may be long ago.
    was_disabled, constants.HF_HUB_DISABLE_XET = constants.HF_HUB_DISABLE_XET, True
    try:
        for name in (_TOKENIZER, *weights, network):
            hub.hf_hub_download(
                model, name, revision=revision, cache_dir=_hub_cache(), force_download=again, tqdm_class=bar
            )
    finally:
        constants.HF_HUB_DISABLE_XET = was_disabled


def _files_in(folder: Path, networks: Sequence[str] = _NETWORKS) -> ModelFiles | None:
    network = next((folder / name for name in networks if (folder / name).is_file()), None)
    return ModelFiles(folder / _TOKENIZER, network) if network and (folder / _TOKENIZER).is_file() else None


@lru_cache(maxsize=16)
def _sha256(path: Path, stamp: str) -> str:
    """Return the file's hash, which is remembered for as long as its `stamp` stays the same."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _hub_cache() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    hub_home = os.environ.get("HF_HOME") or os.path.join(caches, "huggingface")
    return Path(os.path.expandvars(os.environ.get("HF_HUB_CACHE") or os.path.join(hub_home, "hub"))).expanduser()
