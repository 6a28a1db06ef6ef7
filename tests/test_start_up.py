import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    "use",
    [
        "assert 'claude' in entry_points(group='expmem.importers').names",
        "from importlib.metadata import version; assert version('pytest')",
        "import importlib.metadata; assert importlib.metadata.version('pytest')",
    ],
)
def test_metadata_loads_only_when_it_is_used(use):
    program = f"""
import sys
from expmem.start_up import put_off_metadata
put_off_metadata()
from importlib.metadata import entry_points
assert "email" not in sys.modules
{use}
"""
    subprocess.run([sys.executable, "-c", program], check=True)
