from pathlib import Path

import pytest
from support import Clock, open_memory


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def memory(home, clock):
    """In the current folder's workspace, as commands are."""
    with open_memory(home, workspace=Path.cwd(), watch=False, clock=clock) as memory:
        yield memory
