"""An unexpected failure leaves its traceback where `doctor` points."""

import logging
import threading
from pathlib import Path

import pytest
from hook_driver import QUESTION, Conversation, eventually
from support import run_cli

from expmem import InvalidInput
from expmem.hosts.error_log import last_failure, log_failure, log_path, logging_errors
from expmem.hosts.hooks import answer
from expmem.hosts.process.background import Background
from expmem.hosts.process.warm_server import listening

KEY = "ghp_" + "a1B2" * 9


def explode(*_):
    raise RuntimeError(f"cannot use {KEY}\n\x1b[31m2026-01-01T00:00:00Z claude: a forged entry")


def assert_traced(home):
    text = log_path(home).read_text("utf-8")
    assert "Traceback" in text and "in explode" in text
    assert KEY not in text and "\x1b" not in text
    assert not last_failure(home)["error"].startswith("a forged entry")


def test_of_a_hook(home, monkeypatch):
    monkeypatch.setattr(answer, "answer_alone", explode)
    assert Conversation("codex", home).prompt(QUESTION) == ""
    assert_traced(home)
    assert Path(run_cli("doctor", "--json").json["log"]) == log_path(home)
    assert str(log_path(home)) in run_cli("doctor").out


def test_of_the_warm_process_that_answers_a_hook(home):
    with listening(home, explode):
        assert Conversation("claude", home).prompt(QUESTION) == ""
    assert_traced(home)


def test_of_the_background_work(home):
    background = Background(home, explode)
    background.start()
    eventually(lambda: last_failure(home))
    background.close()
    assert_traced(home)


@pytest.mark.parametrize("how", ["a thread dies", "a library logs it"])
def test_of_anything_else_in_the_process(home, how):
    def logged():
        try:
            explode()
        except RuntimeError:
            logging.getLogger("some.library").exception("it failed")

    with logging_errors(home):
        thread = threading.Thread(target=explode if how == "a thread dies" else logged)
        thread.start()
        thread.join()
    assert_traced(home)


def test_an_expected_error_is_one_line(home):
    log_failure(home, "claude", InvalidInput("config.toml: 100% wrong"))
    assert len(log_path(home).read_text("utf-8").splitlines()) == 1
    assert last_failure(home)["error"] == "config.toml: 100% wrong"


def test_the_log_is_bounded_and_keeps_the_latest(home):
    for number in range(60):
        log_failure(home, "claude", RuntimeError(f"failure {number}\n" + ("x" * 1_000 + "\n") * 99))
    assert sum(path.stat().st_size for path in log_path(home).parent.iterdir()) <= 400_000
    assert last_failure(home)["error"].startswith("RuntimeError: failure 59 ")
