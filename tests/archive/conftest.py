import pytest
from support import open_memory


@pytest.fixture
def command(home):
    """Opens the store as the next command would."""
    opened = []

    def open_one(workspace=None):
        opened.append(open_memory(home, workspace=workspace, watch=False))
        return opened[-1]

    yield open_one
    for memory in opened:
        memory.close()
