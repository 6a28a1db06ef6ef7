import pytest

from expmem import Memory


@pytest.fixture
def memory():
    with Memory() as memory:
        yield memory
