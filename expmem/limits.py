"""Sizes past which input is refused. docs/limits.md explains them."""

CONTENT_CHARS = 1_000_000
TITLE_CHARS = 1_000
LABEL_CHARS = 1_000  # a tag, key, subject, scope or question
LIST_ITEMS = 1_000  # tags, anchors or pieces of evidence in one call
FILE_BYTES = 32 * 2**20  # one JSON or TOML file
CONFIG_BYTES = 2**20  # our own config.toml
MARKDOWN_BYTES = 4 * 2**20
MARKDOWN_LINES = 50_000
QUERY_CHARS = 100_000
REQUEST_BYTES = 8 * 2**20
ARCHIVE_BYTES = 2**30  # all files of a backup, an export or a remote, unpacked
ARCHIVE_FILES = 1_000_000
DAY_FILE_BYTES = 256 * 2**20
NESTING = 64
LOCK_SECONDS = 30.0
