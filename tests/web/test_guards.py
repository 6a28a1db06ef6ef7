import json
import os
import stat

import pytest

from expmem import limits
from expmem.web import access
from expmem.web.app import PAGE_CALLS
from expmem.web.page import listing


def sign_in(server, ticket):
    return server.request("/page/sign-in", json.dumps(ticket), Authorization=None)


def test_every_route_with_data_needs_the_token(server, memory):
    memory.add("The lighthouse code is blue.")
    posts = ["/mcp", *(f"/page/{name}" for name in PAGE_CALLS)]
    for wrong in (None, "Bearer", "Bearer ", "Bearer wrong", "Bearer é", server.token, f"Basic {server.token}"):
        statuses = {server.request(path, "{}", Authorization=wrong).status for path in posts}
        assert statuses == {server.request("/api/records?workspace=*", Authorization=wrong).status} == {401}
    assert server.request(f"/api/records?token={server.token}", Authorization=None).status == 401
    assert b"lighthouse" in server.request("/api/records?workspace=*").body


def test_the_open_routes_lead_to_no_other_file(server):
    assert server.request("/static/main.js", Authorization=None).headers.get_content_type() == "text/javascript"
    for path in ("/static/../app.py", "/static/%2e%2e/app.py", "/static/../api/records", "/static/%00"):
        assert server.request(path, Authorization=None).status == 404


@pytest.mark.skipif(os.name == "nt", reason="Windows has no mode bits")
def test_only_the_user_can_read_the_token(home):
    access.read_token(home)
    assert stat.S_IMODE(access.token_file(home).stat().st_mode) == 0o600


def test_a_foreign_host_or_origin_is_refused_even_with_the_token(server):
    for path, body in (("/", None), ("/api/records", None), ("/mcp", "{}"), ("/page/pulse", "{}")):
        for host in ("site.invalid", f"localhost.site.invalid:{server.port}", "127.0.0.1@site.invalid", ""):
            assert server.request(path, body, Host=host).status == 403
        for origin in ("http://site.invalid", "null", f"{server.address}1", "http://127.0.0.1"):
            assert server.request(path, body, Origin=origin).status == 403
    assert server.request("/api/records", Origin=server.address).status == 200
    assert server.request("/api/records", Host="localhost:9", Origin="http://localhost:9").status == 200  # a tunnel


def test_a_body_past_the_limit_is_refused(server):
    too_long = limits.REQUEST_BYTES + 1
    for path in ("/page/search", "/page/sign-in", "/mcp"):
        answer = server.request(path, b"", Content_Length=str(too_long))
        assert (answer.status, "8 MB" in answer.json["error"]) == (413, True)
    assert server.request("/page/search", iter([b" " * too_long])).status == 413  # chunked, with no length
    assert server.request("/page/search", b"{}".ljust(limits.REQUEST_BYTES)).status == 200


def test_a_bad_body_is_told_its_fault(server):
    bodies = {
        "{": "not JSON",
        "[]": "dictionary",
        '{"tier": "x"}': "tier",
        '{"colour": 1}': "colour",
        '{"query": "\\ud800"}': "not JSON",
        '{"library": "../x"}': "library name",
        "[" * 100 + "]" * 100: "nested",
    }
    for body, fault in bodies.items():
        answer = server.request("/page/search", body)
        assert (answer.status, fault in answer.json["error"]) == (400, True), answer.body


def test_an_unforeseen_error_points_to_the_log(server, monkeypatch):
    monkeypatch.setattr(listing, "newest", lambda *arguments: 1 / 0)
    answer = server.attempt("search")
    assert answer.status == 500 and "local/expmem.log" in answer.json["error"]


def test_a_ticket_signs_in_once_and_never_yields_the_token(server, home):
    ticket = access.new_ticket(home)
    assert server.request("/api/records", Authorization=f"Bearer {ticket}").status == 401
    key = sign_in(server, ticket).json["key"]
    assert server.token not in key + ticket
    assert server.request("/api/records", Authorization=f"Bearer {key}").status == 200
    assert sign_in(server, ticket).status == 401
    assert not access.Access(home).admits(f"Bearer {key}")  # the next server


def test_an_old_or_foreign_ticket_is_refused(server, home, tmp_path, monkeypatch):
    for ticket in (access.new_ticket(tmp_path / "other"), "", "1.2", None, {"a": 1}):
        assert sign_in(server, ticket).status == 401
    monkeypatch.setattr(access, "TICKET_SECONDS", -1)
    assert sign_in(server, access.new_ticket(home)).status == 401


def test_deleting_or_emptying_the_token_locks_everyone_out(server, home):
    key = sign_in(server, access.new_ticket(home)).json["key"]
    for spoil in (access.token_file(home).unlink, lambda: access.token_file(home).write_text("\n")):
        spoil()
        for old in (server.token, key, ""):
            assert server.request("/api/records", Authorization=f"Bearer {old}").status == 401
    assert server.request("/api/records", Authorization=f"Bearer {access.read_token(home).decode()}").status == 200


def test_the_policy_allows_only_our_own_files(server):
    policy = server.request("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert not any(word in policy for word in ("unsafe", "http", "*", "data:"))
    assert server.request("/api/records").headers["Cache-Control"] == "no-store"
