"""The parts of a process that runs as long as its host: the MCP server, and its background work."""
