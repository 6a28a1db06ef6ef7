"""What Qwen Code gives its model of its own automatic memory."""

import os
from pathlib import Path

from expmem.hosts.hooks.commented_json import setting
from expmem.hosts.hooks.indexed_memory import indexed_memory
from expmem.hosts.qwen import runtime_folder, settings_files
from expmem.workspaces.keys import folder_slug


def loaded_memory(root: Path | None) -> str:
    if setting(settings_files(str(root or runtime_folder())), "memory", "enableManagedAutoMemory") is False:
        return ""
    folders = [Path(runtime_folder(), "memories")]
    if root:
        folders.append(Path(runtime_folder(), "projects", folder_slug(os.path.normcase(root)), "memory"))
    return "\n".join(map(indexed_memory, folders))
