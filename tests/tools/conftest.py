from store_fixtures import clock, configured, memory, project, tool  # noqa: F401
