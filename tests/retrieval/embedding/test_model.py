"""Without its model a search goes on by words, and says so."""

import os
import shutil
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from support import call_of, open_memory

from expmem import Memory
from expmem.hosts.error_log import log_path, logging_errors
from expmem.retrieval.embedding import model_files
from expmem.retrieval.index.vectors import VectorStore, pack
from expmem.settings import Settings

CLAIM, BY_WORDS, BY_MEANING = "The office kitten is fed tuna", "tuna", "what does our cat eat"


@pytest.fixture
def hub(real_model, tmp_path, monkeypatch):
    """An empty cache, and in place of the network a download that can be made to fail or to wait."""
    real = model_files.find(Settings().model)
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.delenv("HF_HUB_CACHE", raising=False)
    repository = tmp_path / "hub" / f"models--{Settings().model.replace('/', '--')}"

    class Hub:
        online, calls = True, 0
        started, may_end = threading.Event(), threading.Event()
        folder = repository / "snapshots" / real.tokenizer.parent.name

        def download(self, model, *, progress=False, again=False):
            self.calls += 1
            self.started.set()
            assert self.may_end.wait(60)
            if not self.online:
                raise ConnectionError("no route to host")
            (self.folder / "onnx").mkdir(parents=True, exist_ok=True)
            for file in real:
                copy = self.folder / file.relative_to(real.tokenizer.parent)
                if again or not copy.exists():
                    shutil.copyfile(file, copy)

    Hub.may_end.set()
    monkeypatch.setattr(model_files, "download", (hub := Hub()).download)
    return hub


def assert_words_alone(memory, cause):
    hits = memory.search(BY_WORDS)
    assert [hit.text for hit in hits] == [CLAIM]
    assert "words alone" in hits.warnings[0]
    assert cause in hits.warnings[0]


def assert_meaning_works(memory):
    hits = memory.search(BY_MEANING)
    assert ([hit.text for hit in hits], hits.warnings) == ([CLAIM], [])


def test_the_model_none(memory):
    memory.add(CLAIM)
    assert_words_alone(memory, '"none"')
    assert memory.search(BY_MEANING) == []


def test_offline_it_tries_once_and_vectors_catch_up_later(hub, home):
    hub.online = False
    for _ in range(2):
        with Memory(home) as memory:
            memory.add(CLAIM)
            assert_words_alone(memory, "no route to host")
    assert hub.calls == 1
    hub.online = True
    os.utime(home / "cache" / "model-download-failed", (0, 0))
    for _ in range(2):
        with Memory(home) as memory:
            assert_meaning_works(memory)
    assert hub.calls == 2


@pytest.mark.parametrize("name", ["tokenizer.json", "onnx/model_quantized.onnx"])
def test_a_damaged_model_file_is_named_and_downloaded_again(hub, home, name):
    hub.download(Settings().model)
    (hub.folder / name).write_bytes((hub.folder / name).read_bytes()[:1_000])
    with open_memory(home, fetch=False) as memory:
        memory.add(CLAIM)
        assert_words_alone(memory, "damaged")
    with Memory(home) as memory:
        assert_meaning_works(memory)


@pytest.mark.parametrize(("added", "downloads"), [(b"", 0), (b" ", 1)])
def test_another_revision_is_used_only_if_it_has_the_pinned_files(hub, home, added, downloads):
    hub.download(Settings().model)
    with open(hub.folder.rename(hub.folder.with_name("abc")) / "tokenizer.json", "ab") as file:
        file.write(added)
    (hub.folder.parent.parent / "refs").mkdir()
    (hub.folder.parent.parent / "refs" / "main").write_text("abc")
    with Memory(home) as memory:
        memory.add(CLAIM)
        assert_meaning_works(memory)
    assert hub.calls == 1 + downloads


@pytest.mark.parametrize("fault", ["import", "session"])
def test_a_broken_runtime_is_logged_and_causes_no_download(hub, home, monkeypatch, fault):
    hub.download(Settings().model)
    if fault == "import":
        monkeypatch.setitem(sys.modules, "onnxruntime", None)
    else:
        monkeypatch.setattr("expmem.retrieval.embedding.encoder._open_session", lambda _: 1 / 0)
    with logging_errors(home), Memory(home) as memory:
        memory.add(CLAIM)
        assert_words_alone(memory, "does not load" if fault == "import" else "cannot be loaded here")
    assert hub.calls == 1
    assert log_path(home).read_text().count("Traceback") == 1


def test_a_tool_call_never_waits_for_the_download(hub, home):
    hub.may_end.clear()
    with open_memory(home, fetch=False) as memory:
        memory.add(CLAIM)
        assert_words_alone(memory, "not downloaded yet")
        assert hub.calls == 0
        download = threading.Thread(target=call_of(memory).store.embedder.fetch)
        download.start()
        try:
            assert hub.started.wait(60)
            assert_words_alone(memory, "still downloading")
        finally:
            hub.may_end.set()
            download.join()
        call_of(memory).personal.index.embed_pending()
        assert_meaning_works(memory)


def test_a_folder_can_be_the_model(hub, home, monkeypatch):
    monkeypatch.setenv("EXPMEM_MODEL", str(hub.folder))
    with Memory(home) as memory:
        memory.add(CLAIM)
        assert_words_alone(memory, "is not a folder with tokenizer.json")
        assert hub.calls == 0
        hub.download(Settings().model)
        assert_meaning_works(memory)


def test_vectors_follow_newest_first(real_model, home):
    with open_memory(home, fetch=False) as memory:
        memory.observe("new", "user", CLAIM, at="2026-02-01")
        memory.observe("old", "user", "Our pet cat eats sardines", at="2026-01-01")
        assert call_of(memory).personal.index.embed_pending(limit=1) == 1
        assert [hit.text for hit in memory.search("feline food", tier="recall")] == [CLAIM]


@pytest.mark.parametrize("dimensions", [256, 384, 1024])
@pytest.mark.parametrize("one_in", [1, 2, 20])
def test_the_scan_of_signs_finds_the_nearest_allowed_vector(tmp_path, one_in, dimensions, monkeypatch):
    monkeypatch.setattr("expmem.retrieval.index.vectors._SCAN_ITEMS", 768)
    chance = np.random.default_rng(1)
    vectors, numbers = chance.standard_normal((2_000, dimensions), np.float32), np.arange(2_000)
    query = vectors[1_900] + chance.standard_normal(dimensions, np.float32)
    vectors[0] = -query  # as far as can be, which must not wrap round to near
    store = VectorStore(tmp_path / "vectors.sqlite")
    store.write(numbers, numbers + 1, {n + 1: pack(vectors[n : n + 1]) for n in range(2_000)}, dimensions)
    store.signs.load()
    found = store.nearest(query, numbers % one_in == 0, 10)
    store.database.close()
    assert (found[0], len(found), 0 in found) == (1_900, 10, False)
    assert not (found % one_in).any()


def test_a_search_works_where_no_thread_can_start(with_model, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't create new thread at interpreter shutdown")

    with_model.add(CLAIM)
    assert_meaning_works(with_model)
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert_meaning_works(with_model)


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_failure_of_the_model_is_raised_in_the_callers_thread_alone(with_model, monkeypatch):
    with_model.add(CLAIM)
    assert_meaning_works(with_model)
    monkeypatch.setattr(call_of(with_model).store.embedder.encoder, "encode", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        with_model.search(BY_MEANING)


def test_explain_shows_no_meaning_that_was_not_measured(memory):
    memory.add(CLAIM)
    memory.observe("chat", "user", CLAIM)
    names = {name.lower() for hit in memory.search(BY_WORDS, tier="all") for name in hit.score_components}
    assert "words" in names
    assert not [name for name in names if "meaning" in name or name == "passage"]


@pytest.mark.parametrize(("model", "token"), [(Settings().model, False), ("me/private", None)])
def test_a_download_takes_the_weights_beside_the_network_and_sends_no_needless_token(monkeypatch, model, token):
    offered = ["onnx/model.onnx", "onnx/model.onnx_data", "onnx/model_fp16.onnx", "tokenizer.json"]
    fetched = []
    info = SimpleNamespace(siblings=[SimpleNamespace(rfilename=name) for name in offered])
    monkeypatch.setattr("huggingface_hub.HfApi.model_info", lambda *_, **__: info)
    monkeypatch.setattr(
        "huggingface_hub.HfApi.hf_hub_download", lambda hub, _, name, **__: fetched.append((name, hub.token))
    )
    model_files.download(model, progress=False, again=False)
    assert fetched == [(name, token) for name in ("tokenizer.json", "onnx/model.onnx_data", "onnx/model.onnx")]
