"""Draws the READMEs' pictures from a made-up store: `python tests/browser/screenshots.py docs/images`."""
