"""Imports the Markdown memory of Claude Code."""

from .memory import default_folder, list_files, scan

__all__ = ["default_folder", "list_files", "scan"]
