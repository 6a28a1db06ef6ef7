"""How much each record is used on this machine. It lives in local/, so that reading changes no record."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path

from expmem.disk.database import LISTED, as_json
from expmem.disk.migrations import LastingDatabase, run_statements

HEAT_HALF_LIFE_DAYS = 30
MAX_HEAT = 10.0


def create_tables(connection: sqlite3.Connection) -> None:
    run_statements(
        connection,
        """
        CREATE TABLE IF NOT EXISTS usage (
            id TEXT PRIMARY KEY, uses INTEGER NOT NULL, heat REAL NOT NULL, used REAL NOT NULL,
            generation INTEGER NOT NULL
        );
        CREATE INDEX IF NOT EXISTS usage_by_generation ON usage (generation)
        """,
    )


MIGRATIONS = [create_tables]


def cooled(heat: float, used: float, now: float) -> float:
    """Return what is left at `now` of the heat that a record had when it was last used."""
    return float(heat * 0.5 ** (max(now - used, 0) / 86_400 / HEAT_HALF_LIFE_DAYS))


class Usage:
    """Keeps each record's heat and count of uses.

    Times are Unix seconds. Heat runs from -10 to 10; an unused record has 0.
    """

    def __init__(self, local: Path) -> None:
        self.database = LastingDatabase(local / "usage.sqlite", MIGRATIONS)

    def warm(self, record_ids: Iterable[str], now: float, by: float = 1.0) -> None:
        """Add to the heat of records that were fetched, cited or saved again. Injecting one never counts."""
        with self.database.transaction() as connection:
            generation = self.generation + 1
            for record_id in record_ids:
                heat = max(-MAX_HEAT, min(MAX_HEAT, self.heat(record_id, now) + by))
                connection.execute(
                    "INSERT INTO usage VALUES (:id, :uses, :heat, :now, :generation) ON CONFLICT DO UPDATE "
                    "SET uses = uses + :uses, heat = :heat, used = :now, generation = :generation",
                    {"id": record_id, "uses": int(by > 0), "heat": heat, "now": now, "generation": generation},
                )

    def heat(self, record_id: str, now: float) -> float:
        rows = self.database.query("SELECT heat, used FROM usage WHERE id = ?", (record_id,))
        return cooled(rows[0]["heat"], rows[0]["used"], now) if rows else 0.0

    @property
    def generation(self) -> int:
        return self.database.value("SELECT max(generation) FROM usage") or 0

    def changed_since(self, generation: int) -> list[sqlite3.Row]:
        return self.database.query("SELECT * FROM usage WHERE generation > ?", (generation,))

    def of_records(self, record_ids: Iterable[str]) -> dict[str, sqlite3.Row]:
        rows = self.database.query(f"SELECT * FROM usage WHERE id IN {LISTED}", (as_json(record_ids),))
        return {row["id"]: row for row in rows}

    def add_missing(self, uses: Iterable[tuple[str, int, float, float]]) -> None:
        """Take in each id, count of uses, heat and time of last use, unless that record has been used here."""
        generation = self.generation + 1
        self.database.execute_many(
            "INSERT OR IGNORE INTO usage (id, uses, heat, used, generation) VALUES (?, ?, ?, ?, ?)",
            [(*use, generation) for use in uses],
        )

    def put_back(self, record_id: str, earlier: sqlite3.Row | None) -> None:
        """Give a record the row that `of_records` returned for it before, if any."""
        use = (earlier["uses"], earlier["heat"], earlier["used"]) if earlier else (0, 0, 0)
        sql = "UPDATE usage SET uses = ?, heat = ?, used = ?, generation = ? WHERE id = ?"
        self.database.query(sql, (*use, self.generation + 1, record_id))

    def close(self) -> None:
        self.database.close()
