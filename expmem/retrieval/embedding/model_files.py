"""Where an embedding model's two files are, and their download."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from expmem.settings import Settings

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
    folder = Path(model).expanduser() if is_folder(model) else _snapshot(model)
    if folder is None or not (folder / _TOKENIZER).is_file():
        return None
    return next(
        (ModelFiles(folder / _TOKENIZER, folder / name) for name in _NETWORKS if (folder / name).is_file()), None
    )


def download(model: str, *, progress: bool, again: bool) -> None:
    """Fetch the files into the hub's cache; `again` replaces those that are there."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import HfApi
    from huggingface_hub.utils.tqdm import silent_tqdm

    bar: Any = None if progress else silent_tqdm
    # The default model is public. Another may be the user's private one.
    hub = HfApi(token=False if model == Settings().model else None)
    # One request without retries, so that being offline is known at once.
    offered = {file.rfilename for file in hub.model_info(model, timeout=10).siblings or []}
    network = next((name for name in _NETWORKS if name in offered), None)
    if network is None or _TOKENIZER not in offered:
        raise FileNotFoundError(f"it has no {_TOKENIZER} with an ONNX file")
    # A large model keeps its weights in files beside the network, which comes last: with it the model counts as whole.
    weights = sorted(name for name in offered if name.startswith(network) and name != network)
    for name in (_TOKENIZER, *weights, network):
        hub.hf_hub_download(model, name, cache_dir=_hub_cache(), force_download=again, tqdm_class=bar)


def _snapshot(model: str) -> Path | None:
    # The cache's documented layout, read directly: importing huggingface_hub would slow every cold start.
    repository = _hub_cache() / f"models--{model.replace('/', '--')}"
    try:
        return repository / "snapshots" / (repository / "refs" / "main").read_text("ascii").strip()
    except (OSError, ValueError):
        return None


def _hub_cache() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    hub_home = os.environ.get("HF_HOME") or os.path.join(caches, "huggingface")
    return Path(os.path.expandvars(os.environ.get("HF_HUB_CACHE") or os.path.join(hub_home, "hub"))).expanduser()
