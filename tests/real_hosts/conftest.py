import pytest
from real_hosts.hosts import User
from real_hosts.scripted_model import ScriptedModel


@pytest.fixture
def new_user(tmp_path):
    """A user who has not run `expmem setup` yet."""
    with ScriptedModel() as model:
        user = User(tmp_path, model)
        yield user
    assert user.processes_left() == []


@pytest.fixture
def user(new_user):
    new_user.expmem("setup", "--yes")
    new_user.hosts["codex"].trust_hooks()
    new_user.hosts["codex"].be_patient()
    return new_user


@pytest.fixture(params=["dsh", "claude", "codex"])
def host(request, user):
    return user.hosts[request.param]


@pytest.fixture
def dsh(new_user):
    """Not set up yet."""
    return new_user.hosts["dsh"]
