"""Fixtures of an open store, which several folders' conftest.py take up."""

import pytest
from support import Clock, call_of, open_memory

from expmem.tools import registry


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "app"
    folder.mkdir()
    return folder


@pytest.fixture
def memory(home, project, clock):
    with open_memory(home, workspace=project, watch=False, clock=clock) as memory:
        yield memory


@pytest.fixture
def tool(memory):
    """Calls a tool as an agent in the conversation "chat" does."""

    def call(name, /, **arguments):
        return registry.call_tool(call_of(memory.scoped(session_id="chat")), f"expmem_{name}", arguments, host="dsh")

    return call


@pytest.fixture
def configured(home, project, clock, monkeypatch):
    """Opens the store with settings, given as the ends of their variables."""
    opened = []

    def open_with(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"EXPMEM_{name.upper()}", str(value))
        opened.append(open_memory(home, workspace=project, watch=False, clock=clock))
        return opened[-1]

    yield open_with
    for memory in opened:
        memory.close()
