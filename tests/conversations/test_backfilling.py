import gc

import pytest

from expmem import Memory


@pytest.mark.parametrize("was_on", [True, False])
def test_a_backfill_leaves_the_garbage_collector_as_it_was_even_when_it_fails(tmp_path, was_on):
    (project := tmp_path / "projects" / "app").mkdir(parents=True)
    (project / "one.jsonl").write_text(
        '{"type": "user", "sessionId": "one", "uuid": "u", "message": {"content": "hi"}}'
    )

    def fail(done, total):
        raise RuntimeError(f"collecting: {gc.isenabled()}")

    (gc.enable if was_on else gc.disable)()
    try:
        with Memory() as memory, pytest.raises(RuntimeError, match="collecting: False"):
            memory.recall.backfill({"claude": tmp_path}, progress=fail)
        assert gc.isenabled() == was_on
    finally:
        gc.enable()
