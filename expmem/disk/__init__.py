"""Files, locks and SQLite: how anything is stored safely. It knows nothing of records or turns."""
