"""Takes Qwen Code's own words out of a prompt and of a command's result. Standard library only."""

import re

from expmem.hosts.genai.parts import without_additions

_MID_TURN = "[User message received during tool execution]: "
_SHELL_REPORT = r"(?s)Command: .*?\nDirectory: [^\n]*\nOutput: (.*)\nError: (.*?)\nExit Code: "


def typed_words(prompt: str) -> str:
    words = without_additions(prompt, "system-reminder", "qwen:user-prompt-submit-context").removeprefix(_MID_TURN)
    return "" if words.startswith("I ran the following shell command:\n```") else words


def printed(result: str) -> str:
    """Return what a command printed, without the report around it, which repeats the command."""
    if not (report := re.match(_SHELL_REPORT, result)):
        return result
    return "\n".join(part for part in report.groups() if part not in ("(empty)", "(none)"))
