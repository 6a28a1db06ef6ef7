"""How the plugin for Codex recognises what `expmem setup` has written."""

import os

from expmem.hosts.codex import config_folder

SETUPS_HOOK = b"-mexpmemhookcodex"  # without spaces, quotes and commas


def hooks_file() -> str:
    return os.path.join(config_folder(), "hooks.json")
