import pytest

from expmem import Memory


@pytest.fixture
def memory(home):
    with Memory(home) as opened:
        yield opened


@pytest.fixture
def with_model(home, real_model):
    with Memory(home) as opened:
        yield opened


@pytest.fixture(params=["words alone", "with the model"])
def either(request):
    return request.getfixturevalue("memory" if request.param == "words alone" else "with_model")
