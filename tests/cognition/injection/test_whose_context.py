def test_a_scoped_memory_gives_context_to_its_own_conversation(memory):
    memory.add("Never push to main", pinned=True)
    for session in ("monday", "tuesday"):
        assert "Never push" in memory.scoped(session_id=session).context("Ship it")
        assert memory.context("Ship it", session_id=session) == ""
    assert "Never push" in memory.scoped(session_id="monday").context("Ship it", session_id="friday")


def test_each_library_keeps_its_own_account_of_a_conversation(memory):
    users = {name: memory.scoped(library=name, session_id="chat") for name in ("alice", "bob")}
    for name, user in users.items():
        memory.scoped(library=name).add(f"Call me {name}", pinned=True)
        user.add("Saved in this very conversation", pinned=True)
    for name, user in reversed(users.items()):
        told = user.context("Hello")
        assert (name in told, "very conversation" in told) == (True, False)
    assert "alice" in users["alice"].context("Hello", compacted=True)
    assert users["bob"].context("Hello") == ""


def test_workspaces_do_not_share_the_unnamed_conversation(memory, tmp_path):
    for name in ("one", "two"):
        there = memory.scoped(workspace=tmp_path / name)
        there.add(f"This is project {name}", pinned=True)
        assert f"project {name}" in there.context("Hello")
        assert there.context("Hello") == ""
