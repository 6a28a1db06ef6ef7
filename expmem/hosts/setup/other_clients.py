"""What `expmem setup --print` gives for an MCP client that expmem does not set up itself."""

import json

from expmem.hosts.setup.interface import Launcher
from expmem.hosts.setup.json_files import Json
from expmem.hosts.setup.registration import SERVER

# Such a client runs no hook of ours, so its agent has to ask for what the others are told.
INSTRUCTIONS = """\
You have long-term memory through the expmem tools.
- Before you start a task, call expmem_search with its subject, and once with no query and the kinds \
"habit" and "convention", for the user's rules.
- When a command fails, search for the error before you try again.
- When the user corrects you or states a preference, or you find a decision or a fix worth keeping, \
call expmem_write."""


def mcp_entry(launcher: Launcher) -> Json:
    command, *args = launcher.argv("mcp")
    return {"mcpServers": {SERVER: {"command": command, "args": args}}}


def guide(launcher: Launcher) -> str:
    return f"""\
Add this to the client's MCP settings:

{json.dumps(mcp_entry(launcher), indent=2, ensure_ascii=False)}

  Cursor    ~/.cursor/mcp.json, as it is
  VS Code   .vscode/mcp.json, with "servers" in place of "mcpServers"
  Zed       settings.json, with "context_servers" in place of "mcpServers"

The workspace is the folder in which the client starts the server. If that is not your project, add "--workspace" and
the project's folder to "args".

Add this to its instructions file, such as AGENTS.md:

{INSTRUCTIONS}"""
