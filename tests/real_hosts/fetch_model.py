"""Downloads the default embedding model, while there is still a network."""

import sys

from expmem.retrieval.embedding.embedder import Embedder
from expmem.settings import Settings

if __name__ == "__main__":
    embedder = Embedder(Settings().model)
    sys.exit(None if embedder.fetch() else embedder.problem)
