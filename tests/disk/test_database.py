import itertools
import sys

import pytest

from expmem.disk.database import Database, asked_once, insert_rows, looking_once
from expmem.errors import CacheDiscarded

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows removes no open file")


@pytest.fixture
def database(tmp_path):
    database = Database(tmp_path / "cache.sqlite", "CREATE TABLE IF NOT EXISTS items (name TEXT)")
    database.query("INSERT INTO items VALUES ('old')")
    yield database
    database.close()


def delete(database):
    for file in database.path.parent.iterdir():
        file.unlink()


def names(database):
    return database.column("SELECT name FROM items")


@pytest.mark.parametrize("count", [0, 1, 31, 32, 33, 64, 70])
def test_rows_are_inserted_once_each_and_in_order(database, count):
    with database.transaction() as connection:
        insert_rows(connection, "INSERT INTO items", [(f"'{n}?",) for n in range(count)])
    assert names(database) == ["old", *(f"'{n}?" for n in range(count))]


def test_a_deleted_file_starts_afresh_at_the_next_statement(database):
    delete(database)
    assert names(database) == []


def test_a_block_that_looks_once_leaves_a_deletion_to_the_next_block(database):
    with looking_once():
        assert names(database) == ["old"]
        delete(database)
        with looking_once():
            assert names(database) == ["old"]
    with looking_once():
        assert names(database) == []


def test_a_transaction_does_not_build_on_what_the_block_read_from_a_deleted_file(database):
    with looking_once():
        epoch = database.epoch
        delete(database)
        with pytest.raises(CacheDiscarded):
            database.execute_many("INSERT INTO items VALUES (?)", [("lost",)])
        database.execute_many("INSERT INTO items VALUES (?)", [("new",)])
        assert database.epoch != epoch
    assert names(database) == ["new"]


def test_an_answer_stands_for_its_block_and_no_longer():
    ask = itertools.count().__next__
    with looking_once():
        assert [asked_once(("a",), ask), asked_once(("b",), ask), asked_once(("a",), ask)] == [0, 1, 0]
    assert [asked_once(("a",), ask), asked_once(("a",), ask)] == [2, 3]
