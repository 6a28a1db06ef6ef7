import threading
from datetime import UTC, datetime, timedelta

import pytest
from support import call_of, run_cli

from expmem import Memory
from expmem.model.search import Query
from expmem.records.searching import run_query
from expmem.retrieval import search
from expmem.retrieval.ranking.turn_signals import turn_signals

TEXTS = {
    "profile": "fetchUserProfile caches its result for five minutes",
    "cpp": "The core is written in C++",
    "csharp": "The installer is written in C#",
    "c": "The driver is written in C",
    "remove": "Never run rm -rf on the data volume",
    "flag": "Do not push with --force",
    "force": "Do not force people to push",
    "path": "Settings are read by src/config/loader.py",
    "cache": "Redis缓存失效时要加随机过期时间",
    "stock": "库存同步任务每天凌晨运行",
}


def ago(days):
    return datetime.now(UTC) - timedelta(days)


def texts(hits):
    return [hit.text for hit in hits]


def first_for(memory, *queries):
    memory.add_many({"content": text} for text in TEXTS.values())
    names = {text: name for name, text in TEXTS.items()}
    return [names[memory.search(query)[0].text] for query in queries]


def test_identifiers_symbols_flags_and_paths_match(either):
    found = first_for(either, "fetch_user_profile", "C++", "C#", "rm -rf", "--force", "config/loader.py")
    assert found == ["profile", "cpp", "csharp", "remove", "flag", "path"]


def test_two_character_chinese_words_and_latin_glued_to_chinese_match(either):
    assert first_for(either, "缓存", "库存", "redis", "redis的过期时间") == ["cache", "stock", "cache", "cache"]


def test_no_query_is_a_syntax_error(either):
    first_for(either)
    for noise in [
        '"',
        "(",
        "a:b",
        "AND OR NOT",
        "*",
        "[1 TO",
        "^~\\",
        "'; DROP TABLE records; --",
        "\0",
        "🙂",
        "%s {0}",
    ]:
        assert either.search(f"{noise} installer")[0].text == TEXTS["csharp"], noise
        assert len(either.search(noise, tier="all")) <= len(TEXTS)


def test_of_two_equally_relevant_records_the_newer_or_more_important_comes_first(either):
    for subject, better in {"Backups": {"created_at": ago(400)}, "Invoices": {"importance": 7}}.items():
        # The model sees a small difference between any two texts. It must not decide, in either direction.
        for place, names in {"vault": "AB", "cellar": "BA"}.items():
            fields = [{"created_at": ago(500)} | better, {"created_at": ago(500)}]
            fields[0]["created_at"] = ago(3) if subject == "Backups" else ago(500)
            added = [
                either.add(f"{subject} go to {place} {name}7", **each) for name, each in zip(names, fields, strict=True)
            ]
            assert [hit.id for hit in either.search(f"{subject} {place}", limit=2)] == [record.id for record in added]


def test_an_old_exact_match_beats_a_fresh_important_vague_one(either):
    exact = either.add("The staging database listens on port 6543", importance=1, created_at=ago(1_000))
    either.add("The database needs more care", importance=10)
    assert either.search("staging database port")[0].id == exact.id


def test_the_papers_formula_adds_three_equal_factors(home, monkeypatch):
    monkeypatch.setenv("EXPMEM_RANKING", "paper")
    with Memory(home) as memory:
        memory.add("The staging database listens on port 6543", importance=1, created_at=ago(1_000))
        memory.add("The database needs more care", importance=10)
        hits = memory.search("staging database port")
    factors = [[hit.score_components[name] for name in ("relevance", "importance", "recency")] for hit in hits]
    assert factors == [[0, 1, 1], [1, 0, 0]]
    assert [hit.score for hit in hits] == [2, 1]


def test_explain_shows_each_factor_and_a_search_changes_no_record(memory, home):
    file = home / memory.add(TEXTS["path"]).path
    before = file.read_bytes(), file.stat().st_mtime_ns
    shown = run_cli("search", "settings", "--explain").out
    assert all(name in shown for name in ("relevance", "importance", "recency", "words"))
    assert (file.read_bytes(), file.stat().st_mtime_ns) == before


def test_meaning_finds_the_end_of_a_long_record(with_model):
    filler = " ".join(f"Step {step} of the release checklist is signed off." for step in range(50))
    long = with_model.add(f"{filler}\n\n{'The office kitten is fed tuna each dawn. ' * 12}")
    with_model.add("Breakfast meetings are on Mondays")
    hit = with_model.search("what does our cat eat")[0]
    assert hit.id == long.id
    assert "kitten" in hit.excerpt


def test_an_answer_is_found_by_the_question_before_it(either):
    for session, question, answer in [("a", "Which queue shall we use?", "RabbitMQ"), ("b", "And lunch?", "Noodles")]:
        either.observe(session, "assistant", question)
        either.observe(session, "user", answer)
    assert "RabbitMQ" in texts(either.search("which queue did we choose", tier="recall", limit=2))


def test_a_name_in_the_query_prefers_that_speakers_turns(either):
    for speaker in ("Ada", "Bo"):
        either.observe(speaker, "user", "My favourite editor is Helix", speaker=speaker)
    for speaker in ("Ada", "Bo"):
        assert either.search(f"What is {speaker}'s favourite editor?", tier="recall")[0].title == speaker


@pytest.mark.parametrize("count", [20, 400])
def test_edits_removals_and_filters_hold_before_and_after_words_reach_tantivy(memory, count):
    added = memory.add_many({"content": f"Service w{n}x uses the shared pool", "tags": [f"t{n}"]} for n in range(count))
    assert memory.search("w7x")[0].id == added[7].id
    assert bool(call_of(memory).personal.index.records.items.state["folder"]) == (count == 400)
    memory.update(added[7].id, "Service renamed uses its own pool")
    memory.forget(added[8].id)
    assert memory.search("w7x w8x") == []
    assert memory.search("renamed")[0].id == added[7].id
    assert [hit.id for hit in memory.search("shared pool", tags=["t3"])] == [added[3].id]
    assert len(memory.search("shared", limit=1_000)) == count - 2


def test_a_search_sees_what_another_instance_wrote(memory, home):
    assert memory.search("heron") == []
    with Memory(home) as other:
        other.add("The bastion is called heron")
        other.observe("chat", "user", "Is heron up?")
    assert len(memory.search("heron", tier="all")) == 2


@pytest.mark.parametrize(("records", "turns"), [(1, 1), (2, 0)])
def test_unasked_recall_is_searched_only_if_the_records_leave_room(memory, monkeypatch, records, turns):
    facts = ["The ledger export runs nightly from the billing replica", "Ledger export files go to the audit bucket"]
    memory.add_many({"content": text} for text in facts[:records])
    memory.observe("earlier", "assistant", "The ledger export skipped refunds because of a wrong join")
    call, searched = call_of(memory), []
    monkeypatch.setattr(search, "turn_signals", lambda finder: searched.append(finder) or turn_signals(finder))
    query = Query(text="ledger export", tier="all", limit=2, workspaces=None)
    hits = run_query(call, call.libraries(), query, "prompt").hits
    assert ([bool(hit.record) for hit in hits], len(searched)) == ([True] * records + [False] * turns, turns)


def test_a_search_does_not_wait_for_the_thread_that_embeds_another_query(with_model):
    with_model.add_many({"content": text} for text in ("Use pnpm to install packages", "The cat sleeps"))
    expected = texts(with_model.search("which dependency manager"))
    encoder, done = call_of(with_model).store.embedder.encoder, threading.Event()

    def slow_texts():
        done.wait(60)
        yield from ()

    busy = encoder.encode_meanwhile(slow_texts())
    try:
        assert (texts(with_model.search("which dependency manager")), busy.done()) == (expected, False)
    finally:
        done.set()
    assert expected == ["Use pnpm to install packages"]


def test_a_search_names_a_new_copy_of_a_day_file_after_the_next_scan(memory, home):
    memory.observe("earlier", "user", "zebra")
    (day,) = (home / "recall").iterdir()

    def copies():
        return [text for text in memory.search("zebra", tier="recall").warnings if "is a copy of" in text]

    assert copies() == []
    day.with_stem(f"{day.stem} (conflict)").write_bytes(day.read_bytes())
    call_of(memory).personal.recall.refresh(force=True)
    assert len(copies()) == 1
