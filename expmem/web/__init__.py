"""The local page, its API and MCP over HTTP."""
