import os
import queue
import select
import socket
import subprocess
import sys
import threading
import webbrowser
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import parse_qs

import pytest
from support import run_cli
from web.serving import Client, serving

from expmem.web import server
from expmem.web.access import Access
from expmem.web.page import overview
from expmem.web.port import LOOPBACK, claim


@pytest.fixture
def port():
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def started(*arguments):
    with subprocess.Popen([sys.executable, "-m", "expmem", *map(str, arguments)], stdout=subprocess.PIPE) as process:
        try:
            assert b"Serving" in process.stdout.readline()
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("command", ["serve", "ui"])
def test_another_program_on_the_port_is_named_and_left_alone(command):
    with socket.create_server((LOOPBACK, 0)) as other:
        port = other.getsockname()[1]
        ran = run_cli(command, "--port", port)
        assert (ran.code, ran.out) == (1, "")
        assert f"port {port} is in use" in ran.err
        assert select.select([other], [], [], 0)[0] == []  # not even a connection


def test_the_server_of_another_store_is_not_reused(tmp_path, port):
    with claim(tmp_path / "other", port):
        ran = run_cli("serve", "--port", port)
    assert ran.code == 1 and str(port) in ran.err


def test_it_listens_on_loopback_only(home, port):
    with claim(home, port) as listener:
        assert listener.getsockname() == ("127.0.0.1", port)


def test_our_own_server_is_reused_and_a_killed_one_is_not(home, port):
    with started("serve", "--port", port):
        assert Client(home, port).request("/api/records").json["records"] == []
        again = run_cli("serve", "--port", port)
        assert again.code == 0 and "already running" in again.out
    with claim(home, port) as listener:
        assert listener


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGINT for one process")
def test_ui_starts_the_server_and_ctrl_c_ends_it(home, port):
    with started("ui", "--no-open", "--port", port) as process:
        assert b"<title>expmem" in Client(home, port).request("/").body
        process.send_signal(2)
        assert process.wait(30) in (0, 130)


def test_stopping_neither_waits_for_a_slow_call_nor_closes_the_store_under_it(home, monkeypatch, caplog):
    begun, stopped, counts = threading.Event(), threading.Event(), queue.Queue()

    def slowly(call, known):
        with call.personal.archive.catalogue.database.reading() as connection:
            rows = connection.execute("SELECT 1 UNION SELECT 2")
            begun.set()
            stopped.wait(60)
            counts.put(len(rows.fetchall()))

    monkeypatch.setattr(overview, "_workspaces", slowly)
    monkeypatch.setattr(server, "_CLOSING_SECONDS", 0)
    with ThreadPoolExecutor() as pool, serving(home) as client:
        answer = pool.submit(client.attempt, "overview")
        assert begun.wait(60)
    stopped.set()
    assert (answer.result().status, counts.get(timeout=60)) == (503, 2)
    assert "Traceback" not in caplog.text


def test_ui_opens_the_browser_signed_in_at_the_port_of_the_setting(home, port, monkeypatch):
    links, opened = [], threading.Event()
    monkeypatch.setattr(webbrowser, "open", lambda link: (links.append(link), opened.set()))
    monkeypatch.setenv("EXPMEM_PORT", str(port))
    with claim(home, port):
        ran = run_cli("ui")
    assert opened.wait(30) and links[0] in ran.out
    address, _, query = links[0].partition("/#/?")
    assert address == f"http://127.0.0.1:{port}"
    assert Access(home).redeem(parse_qs(query)["ticket"][0])


def test_the_server_answers_without_loading_the_sdk_or_the_model():
    heavy = "{'mcp', 'onnxruntime', 'sklearn', 'numpy', 'huggingface_hub'}"
    code = f"import sys, expmem.web.server; print(*{heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.split() == []
