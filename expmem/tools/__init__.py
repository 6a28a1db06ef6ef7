"""The agent's tools, each defined once for MCP and for the DSH plugin."""
