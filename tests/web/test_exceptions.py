from expmem import Memory


def test_the_page_shows_and_undoes_an_exception_in_its_workspace(server, memory, project, tmp_path):
    with Memory(memory.home) as everywhere:
        rule = everywhere.add("Use npm")
    memory.add("Use pnpm", supersedes=[rule.id])

    def listed(workspace):
        return sorted(item["title"] for item in server.page("search", workspace=workspace)["items"])

    assert (listed(project), listed(tmp_path / "other")) == (["Use pnpm"], ["Use npm"])
    shown = server.page("record", id=rule.id, workspace=project)
    assert shown["record"]["status"] == "superseded"
    server.page("transition", id=rule.id, version=shown["version"], status="candidate", workspace=project)
    assert listed(project) == ["Use npm", "Use pnpm"]
