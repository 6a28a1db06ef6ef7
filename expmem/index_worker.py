"""The program that a large backfill starts beside itself: see conversations/side_indexer.py."""

import gc
import sys
from contextlib import closing

from expmem.hosts.error_log import log_failure
from expmem.hosts.open_store import open_store
from expmem.start_up import trim_start_up


def main(home: str) -> None:
    """Index the turns of each library that standard input names, until an empty line."""
    try:
        with closing(open_store(home, watch=False, fetch=False).store) as store:
            while name := sys.stdin.buffer.readline().decode().strip():
                library = store.library(name)
                # First, so that the next batch finds the log empty.
                with library.recall.storage.lock.held():
                    library.recall.table.database.checkpoint()
                library.index.catch_up("recall")
    except Exception as error:  # nobody sees this process's output, and the backfill does what is left
        log_failure(home, "backfill", error)


if __name__ == "__main__":
    trim_start_up()  # it makes millions of objects, and no cycles that would matter before it ends
    main(sys.argv[1])
    gc.freeze()  # or Python would walk through them all on its way out, while the backfill waits
