import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import expmem
from expmem.hosts.hooks.request import HookRequest


def test_the_stand_in_makes_a_real_named_tuple():
    request = HookRequest("claude", "tool", "s", prompt="Go")
    assert request[:4] == ("claude", "tool", "s", None)
    assert type(changed := request._replace(error="No")) is HookRequest
    assert (changed.prompt, changed.error, changed.compacted) == ("Go", "No", False)
    assert HookRequest(**changed._asdict()) == pickle.loads(pickle.dumps(changed)) == changed
    with pytest.raises(TypeError, match="session_id"):
        HookRequest("claude", "tool")


def test_a_quiet_hook_imports_neither_typing_nor_pathlib():
    hosts = [f"hosts.{host}.{part}" for host in ("claude", "codex") for part in ("hook", "token_count", "prompts")]
    modules = ", ".join(f"expmem.{name}" for name in ("hosts.hooks.runner", "hosts.hooks.answer", *hosts))
    program = f"import sys, expmem.hosts.hook_command, {modules}; print(*{{'typing', 'pathlib'}} & set(sys.modules))"
    # -S, since an editable install loads both by itself.
    command, folder = [sys.executable, "-S", "-c", program], Path(expmem.__file__).parent.parent
    assert subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.split() == []
