"""The agent's tools, each defined once for MCP and for a host's plugin."""
