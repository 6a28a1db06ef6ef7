"""Runs in a peer's own Python. Reads a job on stdin, and writes hits and times to out.json in the scratch home.

A peer knows a text only by its position, because a note's own id gives its title away.
"""

import asyncio
import json
import os
import subprocess
import sys
import time
from pathlib import Path

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
HOME = Path.home()
TOP = 10


def mempalace(mode):
    from mempalace.mcp_server import tool_add_drawer, tool_search

    def load(texts):
        for position, (text, at) in enumerate(texts):
            added = tool_add_drawer("bench", at[:10], text, source_file=str(position))
            assert added["success"], added

    def search(query):
        found = tool_search(query, limit=TOP, candidate_strategy="union" if mode == "union" else "vector")
        return [int(hit["source_file"]) for hit in found["results"]]

    return load, search


def mem0(mode):
    from mem0 import Memory

    qdrant = {"path": str(HOME / "qdrant"), "embedding_model_dims": 384}
    config = {
        "embedder": {"provider": "fastembed", "config": {"model": MINILM}},
        "vector_store": {"provider": "qdrant", "config": qdrant},
    }
    if rerank := mode == "rerank":
        config["reranker"] = {"provider": "sentence_transformer", "config": {"model": str(HOME / "reranker")}}
    memory = Memory.from_config(config)

    def load(texts):
        for position, (text, at) in enumerate(texts):
            memory.add(text, user_id="bench", metadata={"position": position, "created_at": at}, infer=False)
        assert memory.vector_store.keyword_search(texts[0][0]), "BM25 is off"

    def search(query):
        # The reranker sees only `top_k` hits, so it is given mem0's default number.
        found = memory.search(query, filters={"user_id": "bench"}, top_k=20 if rerank else TOP, rerank=rerank)
        # A reranker that fails is only logged.
        assert not rerank or all(hit.get("rerank_score") for hit in found["results"]), "the reranker is off"
        return [hit["metadata"]["position"] for hit in found["results"][:TOP]]

    return load, search


def basic_memory(mode):
    os.environ["BASIC_MEMORY_SEMANTIC_EMBEDDING_MODEL"] = MINILM
    if mode != "default":
        os.environ["BASIC_MEMORY_SEMANTIC_MIN_SIMILARITY"] = "0"
    if mode == "rerank":
        os.environ["BASIC_MEMORY_RERANKER_ENABLED"] = "true"
        os.environ["BASIC_MEMORY_RERANKER_MODEL"] = "Xenova/ms-marco-MiniLM-L-6-v2"
    from basic_memory.config import init_mcp_logging
    from basic_memory.mcp.tools import search_notes

    init_mcp_logging()
    loop = asyncio.new_event_loop()

    def search(query, kind="hybrid", **options):
        call = search_notes(query, project="main", page_size=TOP, search_type=kind, output_format="json", **options)
        return [int(Path(hit["file_path"]).stem) for hit in loop.run_until_complete(call)["results"]]

    def load(texts):
        (folder := HOME / "basic-memory").mkdir(exist_ok=True)
        for position, (text, at) in enumerate(texts):
            note = f"---\ntitle: '{position}'\ntype: note\npermalink: '{position}'\ncreated: {at}\n---\n\n{text}\n"
            (folder / f"{position}.md").write_text(note, "utf-8")
        subprocess.run([Path(sys.executable).with_name("basic-memory"), "reindex"], check=True)
        assert search("anything", "vector", min_similarity=0), "vector search is off"

    return load, search


def main():
    job = json.load(sys.stdin)
    load, search = {"mempalace": mempalace, "mem0": mem0, "basic-memory": basic_memory}[job["peer"]](job["mode"])
    if job["texts"]:
        load(job["texts"])
    hits, times = [], []
    for query in job["queries"]:
        start = time.perf_counter()
        hits.append(search(query))
        times.append((time.perf_counter() - start) * 1000)
    (HOME / "out.json").write_text(json.dumps({"hits": hits, "ms": times}))
    if job["peer"] == "basic-memory":
        os._exit(0)  # its database thread would keep the process alive


if __name__ == "__main__":
    main()
