import pytest
from real_hosts.copilot import Copilot
from real_hosts.gemini import Gemini
from real_hosts.hosts import User
from real_hosts.opencode import OpenCode
from real_hosts.qwen import Qwen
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
def install(new_user):
    """Returns a host by its name. The user has the first three anyway, and gets another here."""
    others = {driver.name: driver for driver in (OpenCode, Copilot, Qwen, Gemini)}
    return lambda name: new_user.hosts.get(name) or others[name](new_user)


@pytest.fixture
def dsh(new_user):
    """Not set up yet."""
    return new_user.hosts["dsh"]
