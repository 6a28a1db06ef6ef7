"""The MCP server runs the model in a child process, which ends when the server is idle."""

from contextlib import closing

import numpy as np
import psutil
import pytest
from hook_driver import CLAIM, QUESTION, eventually
from support import memory_on, open_memory

from expmem.hosts.process import background as module
from expmem.hosts.process.background import Background
from expmem.hosts.process.idle_memory import shrink
from expmem.hosts.process.live_store import LiveStore
from expmem.retrieval.embedding.embedder import Embedder
from expmem.settings import Settings


@pytest.fixture
def children():
    earlier = set(psutil.Process().children())
    return lambda: list(set(psutil.Process().children()) - earlier)


def test_the_child_gives_the_same_vectors_even_after_it_was_killed(real_model, children):
    texts = [CLAIM, "缓存 \ud800"]
    embedder, wanted = Embedder(Settings().model, in_child=True), Embedder(Settings().model).embed(texts)
    assert np.array_equal(embedder.embed(texts), wanted)
    (child,) = children()
    child.kill()
    assert np.array_equal(embedder.embed(texts), wanted)
    embedder.rest()
    assert children() == []


def test_a_model_that_the_child_cannot_load_is_a_warning(tmp_path, children):
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("{")
    embedder = Embedder(str(tmp_path), in_child=True)
    assert embedder.is_at_hand()
    assert "is damaged or unsupported" in embedder.problem
    assert not embedder.is_at_hand()


def test_the_model_runs_only_from_a_search_until_a_pause(real_model, home, children, monkeypatch):
    monkeypatch.setattr(module, "_SETTLE_SECONDS", 0)
    monkeypatch.setattr(module, "_IDLE_SECONDS", 0.02)
    with closing(LiveStore(home, model_in_child=True)) as store:
        background, memory = Background(home, store.call), memory_on(store.call())
        background._round()
        assert children() == []
        memory.add(CLAIM)
        background.start()
        eventually(lambda: not store.call().personal.index.pending())
        assert len(children()) == 1
        monkeypatch.setattr(module, "_SHRINK_AFTER_SECONDS", 0)
        eventually(lambda: not children())
        eventually(background.close)
        assert "meaning" in memory.search(QUESTION)[0].score_components
        store.call().store.embedder.rest()


def test_an_idle_process_drops_its_index_and_loads_it_only_for_a_change(home, monkeypatch):
    monkeypatch.setattr(module, "_SHRINK_AFTER_SECONDS", 0)
    with closing(LiveStore(home)) as store:
        background, call = Background(home, store.call), store.call()
        for write in (lambda other: other.add(CLAIM), lambda other: other.observe("s", "user", CLAIM)):
            background._round()
            shrink(call.store)
            background._round()
            assert call.personal._index is None
            with open_memory(home) as other:
                write(other)
            eventually(lambda: background._round() or call.personal._index)
