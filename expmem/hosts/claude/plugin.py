"""How the plugin for Claude Code recognises what `expmem setup` has written."""

import os

from expmem.hosts.claude import config_folder

SETUPS_HOOK = b"-mexpmemhookclaude"  # without spaces, quotes and commas


def hooks_file() -> str:
    return os.path.join(config_folder(), "settings.json")
