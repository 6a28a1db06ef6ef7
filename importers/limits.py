"""Sizes past which these importers refuse input. docs/limits.md states them."""

FILE_BYTES = 32 * 2**20
MARKDOWN_BYTES = 4 * 2**20
MARKDOWN_LINES = 50_000
LABEL_CHARS = 1_000
