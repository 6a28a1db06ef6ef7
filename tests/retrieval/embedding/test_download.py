"""The hub's real client against a mirror and a SOCKS proxy on loopback, in a process with its own variables."""

import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from expmem.retrieval.embedding import model_files
from expmem.settings import Settings

REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
SEARCH = """
import huggingface_hub.constants, expmem
with expmem.Memory() as memory:
    memory.add("The office kitten is fed tuna")
    hits = memory.search("what does our cat eat")
    print(len(hits), *hits.warnings)
"""


class Mirror(BaseHTTPRequestHandler):
    """Passes on the hub's Xet headers, but serves no Xet. After a SOCKS 5 greeting it is its own proxy."""

    def handle(self):
        with suppress(ConnectionError):
            if self.connection.recv(1, socket.MSG_PEEK) == b"\x05":
                self.rfile.read(self.rfile.read(2)[1])
                self.wfile.write(b"\x05\x00")
                self.rfile.read(10)  # a request for an IPv4 address and a port
                self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
                self.server.proxied = True
            super().handle()

    def do_GET(self):
        self.server.paths.append(self.path)
        files = dict(zip(("tokenizer.json", "onnx/model_quantized.onnx"), self.server.files, strict=True))
        name, headers = self.path.partition("/resolve/")[2].partition("/")[2], {}
        if name in files:
            body = files[name].read_bytes()
            headers = {"X-Repo-Commit": REVISION, "ETag": f'"{len(body):040}"', "X-Xet-Hash": "a" * 64}
            headers["X-Xet-Refresh-Route"] = f"http://127.0.0.1:{self.server.server_port}/xet-read-token"
        elif self.path.startswith("/api/models/"):
            body = json.dumps({"id": "m", "siblings": [{"rfilename": name} for name in files]}).encode()
        else:
            return self.send_error(404)
        self.send_response(200)
        for header, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(header, value)
        self.end_headers()
        return self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(real_model, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.files, server.paths, server.proxied = model_files.find(Settings().model), [], False
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name in list(os.environ):
            if name.startswith("HF_") or name.lower().endswith("_proxy"):
                monkeypatch.delenv(name)
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


def run(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)


@pytest.mark.parametrize("proxied", [False, True])
def test_the_pinned_revision_comes_through_a_mirror_and_a_socks_proxy(mirror, monkeypatch, proxied):
    if proxied:
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{mirror.server_port}")
    assert (run(SEARCH).stdout, mirror.proxied) == ("1\n", proxied)
    assert all(REVISION in path for path in mirror.paths if "MiniLM" in path)
    assert not [path for path in mirror.paths if "xet" in path]


def test_without_a_runtime_nothing_is_downloaded_and_nothing_printed(mirror):
    done = run(f"import sys; sys.modules['onnxruntime'] = None{SEARCH}")
    assert "onnxruntime or tokenizers does not load" in done.stdout
    assert (done.stderr, mirror.paths) == ("", [])
