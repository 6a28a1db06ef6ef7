from pathlib import Path

import pytest
from web.serving import serving

from expmem import Memory


@pytest.fixture
def server(home):
    with serving(home) as client:
        yield client


@pytest.fixture
def project(tmp_path):
    """Not the server's own folder, which is the current one."""
    (folder := Path(tmp_path, "tide table").resolve()).mkdir()
    return folder


@pytest.fixture
def memory(home, project):
    with Memory(home, workspace=project) as memory:
        yield memory
