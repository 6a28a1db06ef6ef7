"""The accuracy of other memory tools on the same data.

Each is installed in an environment of its own, and runs in a scratch home with an empty environment, telemetry off and
no network. Needs Linux with `unshare`, and `micromamba` and `npm` on the PATH.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import corpora
import harness

DRIVERS = Path(__file__).resolve().parent / "peer_drivers"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


class Peer(NamedTuple):
    name: str
    version: str
    modes: tuple[str, ...] = ("default",)
    pip: tuple[str, ...] = ()
    conda: tuple[str, ...] = ()
    timed_records: int = 10_000  # fewer for a peer that takes over 15 minutes to load that many


PEERS = {
    peer.name: peer
    for peer in (
        Peer("mempalace", "3.11.0", ("default", "union"), ("mempalace==3.11.0", "tokenizers<1"), timed_records=1_000),
        Peer(
            "mem0",
            "2.2.1",
            ("default", "rerank"),
            ("mem0ai[nlp]==2.2.1", "fastembed", "sentence-transformers", "onnx"),
            ("spacy-model-en_core_web_sm", "pytorch-cpu"),
        ),
        Peer("basic-memory", "0.24.1", ("default", "all", "rerank"), ("basic-memory==0.24.1",), timed_records=1_000),
        Peer("dsh-expmem", "0.5.0"),
    )
}


def install(peer: Peer, work: Path) -> list[str]:
    """Returns the command that runs a job."""
    folder = work / peer.name / "env"
    if peer.pip:
        command = [folder / "bin" / "python", DRIVERS / "python_peers.py"]
        # conda-forge's Python can load SQLite extensions, without which basic-memory searches by keyword only.
        steps = [
            ["micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", "python=3.12", "pip", *peer.conda],
            [command[0], "-m", "pip", "install", "-q", "--no-compile", *peer.pip],
        ]
    else:
        command = [shutil.which("node") or "node", DRIVERS / "dsh_expmem.mjs", folder]
        steps = [
            ["mkdir", "-p", folder],
            ["npm", "pack", f"@creative-dswork/dsh-expmem@{peer.version}", "--pack-destination", folder],
            ["tar", "-xzf", folder / f"creative-dswork-dsh-expmem-{peer.version}.tgz", "-C", folder],
        ]
    if not (done := folder / "installed").exists():
        for step in steps:
            subprocess.run(step, check=True, stdout=sys.stderr)
        done.touch()
    return list(map(str, command))


def search(peer: Peer, work: Path, corpus: corpora.Corpus, mode: str) -> dict[str, list]:
    """The `hits` and `ms` of each query, from a new process. The store is loaded the first time."""
    home = work / peer.name / corpus.name
    if not (done := home / "loaded").exists():
        shutil.rmtree(home, ignore_errors=True)
        _link_model(home)
        texts = [(f"{text.speaker}: {text.text}" if text.speaker else text.text, text.at) for text in corpus.texts]
        _run(peer, work, home, "default", texts=texts)
        done.touch()
    if mode == "rerank":
        _link_reranker(work, home)
    return _run(peer, work, home, mode, queries=corpus.queries)


def hits(peer: Peer, work: Path, corpus: corpora.Corpus, mode: str) -> list[list[int]]:
    """Kept beside the store, so that a run of hours can be taken up where it stopped."""
    if not (kept := work / peer.name / corpus.name / f"hits-{mode}.json").exists():
        kept.write_text(json.dumps(search(peer, work, corpus, mode)["hits"]))
    return json.loads(kept.read_bytes())


def timing_corpus(english: corpora.Corpus, records: int, queries: int) -> corpora.Corpus:
    texts = [corpora.Text(text, "2026-01-01") for text in islice(corpora.filler(english), records)]
    return corpora.Corpus(f"timing-{records}", texts, english.queries[:queries], [])


def _run(peer: Peer, work: Path, home: Path, mode: str, texts: Sequence = (), queries: Sequence = ()) -> dict:
    environment = {
        "HOME": str(home),
        "PATH": os.defpath,
        "LANG": "C.UTF-8",
        "OPENAI_API_KEY": "unused",
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "FASTEMBED_CACHE_PATH": str(home / "fastembed"),
        "ANONYMIZED_TELEMETRY": "False",
        "MEM0_TELEMETRY": "False",
        "ORT_DISABLE_TELEMETRY": "1",
        "BASIC_MEMORY_NO_PROMOS": "1",
        "BASIC_MEMORY_AUTO_UPDATE": "false",
    }
    job = json.dumps({"peer": peer.name, "mode": mode, "texts": texts, "queries": queries})
    command = ["unshare", "--map-root-user", "--net", *install(peer, work)]
    subprocess.run(command, input=job, text=True, env=environment, cwd=home, stdout=sys.stderr, check=True)
    return json.loads((home / "out.json").read_bytes())


def _link_model(home: Path) -> None:
    """Put MiniLM where Chroma and fastembed look before they download."""
    from huggingface_hub import snapshot_download

    model = Path(snapshot_download("Xenova/all-MiniLM-L6-v2", allow_patterns=["*.json", "*.txt", "onnx/model.onnx"]))
    for folder in (home / ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx", home / "fastembed/fast-all-MiniLM-L6-v2"):
        folder.mkdir(parents=True)
        for file in [*model.glob("*.*"), model / "onnx" / "model.onnx"]:
            (folder / file.name).symlink_to(file)
    # Without this folder mem0 turns keyword scoring off. It holds only stop words, which mem0 has already dropped.
    (home / "fastembed/bm25").mkdir()
    (home / "fastembed/bm25/english.txt").touch()


def _link_reranker(work: Path, home: Path) -> None:
    """mem0 reads the published weights. basic-memory needs them as ONNX, made in mem0's environment."""
    from huggingface_hub import snapshot_download

    if not (folder := work / "reranker").exists():
        draft = folder.with_suffix(".draft")
        snapshot_download(RERANKER, allow_patterns=["*.json", "*.txt", "model.safetensors"], local_dir=draft)
        python = install(PEERS["mem0"], work)[0]
        subprocess.run([python, DRIVERS.with_name("export_model.py"), RERANKER, draft, "--exact"], check=True)
        draft.rename(folder)
    for link in (home / "reranker", home / "fastembed/ms-marco-MiniLM-L-6-v2"):
        link.unlink(missing_ok=True)
        link.symlink_to(folder)


def main() -> None:
    parser = harness.arguments(__doc__, "locomo", "notes")
    parser.add_argument("peers", nargs="*", default=list(PEERS), help=f"any of {', '.join(PEERS)}")
    options = parser.parse_args()
    conversations, languages = corpora.locomo(options.locomo), corpora.notes(options.notes)
    answers = [right for corpus in conversations for right in corpus.answers]
    for peer in map(PEERS.__getitem__, options.peers):
        table = {}
        for mode in peer.modes:
            found = [each for corpus in conversations for each in hits(peer, options.work, corpus, mode)]
            row = {f"LoCoMo R@{k}": corpora.recall_at(k, found, answers) for k in (5, 10)}
            for corpus in languages if mode != "rerank" else ():  # twenty whole notes a query would take hours
                row[f"{corpus.name} R@1"] = corpora.recall_at(1, hits(peer, options.work, corpus, mode), corpus.answers)
            table[f"{peer.name} {mode}"] = row
        harness.report(options.work, f"accuracy of {peer.name}", table)


if __name__ == "__main__":
    main()
