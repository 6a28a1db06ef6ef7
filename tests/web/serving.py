"""A real server in a thread of the test's process. The browser tests use it too."""

import http.client
import json
import socket
import threading
from contextlib import closing, contextmanager
from typing import NamedTuple

from expmem.web.access import read_token
from expmem.web.port import LOOPBACK
from expmem.web.server import Server


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Client:
    def __init__(self, home, port):
        self.home, self.port = home, port
        self.address = f"http://{LOOPBACK}:{port}"
        self.token = read_token(home).decode()

    def request(self, path, body=None, **headers):
        """With the token, unless `Authorization` is given. A body makes it a POST."""
        headers = {"Authorization": f"Bearer {self.token}"} | headers
        with closing(http.client.HTTPConnection(LOOPBACK, self.port, timeout=60)) as connection:
            sent = {name.replace("_", "-"): value for name, value in headers.items() if value is not None}
            connection.request("GET" if body is None else "POST", path, body, sent)
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())

    def attempt(self, call, /, **fields):
        return self.request(f"/page/{call}", json.dumps({"workspace": "*"} | fields, default=str))

    def page(self, call, /, **fields):
        answer = self.attempt(call, **fields)
        assert answer.status == 200, answer.body
        return answer.json

    def seen(self, record):
        """What the page sends with a change."""
        return {"id": record.id, "version": self.page("record", id=record.id)["version"]}


@contextmanager
def serving(home):
    with socket.create_server((LOOPBACK, 0)) as listener:
        server = Server(home)
        client = Client(home, listener.getsockname()[1])
        thread = threading.Thread(target=server.serve_on, args=(listener,))
        thread.start()
        try:
            client.request("/")
            yield client
        finally:
            server.should_exit = True
            thread.join()
