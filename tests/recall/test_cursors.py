import orjson

from expmem.disk.database import Database
from expmem.recall.cursors import CURSORS, Cursor, Cursors
from expmem.recall.log_reader import ReaderState


def test_a_usual_cursor_has_only_fields_that_the_first_release_knows(tmp_path):
    database = Database(tmp_path / "cursors.sqlite", CURSORS)
    cursor = Cursor("log", "stamp", 7, 8, ReaderState(at=1.5, calls={"a": None}, inherited=0))
    Cursors(database).save({"s": cursor})
    assert Cursors(database).get("s") == cursor
    assert set(orjson.loads(database.value("SELECT cursor FROM cursors"))["state"]) == {"at", "calls", "inherited"}
    database.close()
