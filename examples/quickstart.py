"""Save, correct, search and forget."""

from scratch import use_scratch_home

from expmem import Memory

project = use_scratch_home() / "shop"
project.mkdir()

with Memory(workspace=project) as memory:
    memory.add("Wants the failing test first, then the fix", kind="habit", importance=8)
    memory.add("The staging database listens on port 5432", key="staging-port")
    memory.add("The staging database listens on port 6543", key="staging-port")

    best = memory.search("which port does the staging database use?")[0]
    print(f"Found: {best.text}")
    print(f"Values so far: {len(memory.lookup('staging-port').history)}")

    note = memory.add("The release is frozen until Friday", ttl_days=5)
    print(f"Saved in {note.path}")
    memory.forget(note.id)
    print(f"After forgetting: {len(memory.list())} records")
