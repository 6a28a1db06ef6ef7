import json
import sqlite3
from pathlib import Path

import pytest

from expmem.hosts.opencode import database_path

SAMPLES = Path(__file__).parents[2] / "samples" / "hosts" / "opencode"


class Database:
    """OpenCode's database in its usual place, with rows that the real host wrote. They wait in `rows` until written."""

    def __init__(self, sample):
        self.rows = json.loads((SAMPLES / f"{sample}.json").read_bytes())
        self.path = Path(database_path())
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.connection = sqlite3.connect(self.path, isolation_level=None)
        self.connection.execute("PRAGMA journal_mode = WAL")
        self.connection.execute("PRAGMA synchronous = OFF")
        for table, (first, *_) in self.rows.items():
            self.connection.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(first)}, PRIMARY KEY (id))")
        self.session = next(row["id"] for row in self.rows["session"] if not row["parent_id"])
        self.log = self.path / self.session

    def write(self, table, row):
        values = [json.dumps(value) if isinstance(value, dict) else value for value in row.values()]
        self.connection.execute(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", values)

    def write_all(self):
        for table, rows in self.rows.items():
            for row in rows:
                self.write(table, row)
        return self


@pytest.fixture
def database():
    made = []

    def make(sample):
        made.append(Database(sample))
        return made[-1]

    yield make
    for one in made:
        one.connection.close()
