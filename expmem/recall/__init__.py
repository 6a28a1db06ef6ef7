"""Stores one library's conversations word for word. It knows no host, and is given their log readers."""
