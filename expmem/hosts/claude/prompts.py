"""Tells the user's own words from the rest of what Claude Code sends as a prompt. Standard library only."""

import re

# Text of the host, or of another agent, that is logged as the user's with no flag.
_NOT_TYPED = (
    "<local-command-",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<task-notification>",
    "<agent-notification>",
    "<bash-notification>",
    "<teammate-message",
    "<cross-session-message",
    "<user-prompt-submit-hook>",
    '{"task_id":',
    "[Request interrupted by user",
)
_MAY_BE_THE_HOSTS = ("<", *_NOT_TYPED)
_HOST_TAGS = ("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics")
# Their arguments set up the host, and say nothing to the agent.
_HOST_COMMANDS = (
    "add-dir|agents|autocompact|clear|color|config|copy|effort|exit|export|fast|login|mcp|model|output-style"
    "|permissions|plugins?|rename|resume|theme"
)
_PLAN = "Implement the following plan:\n\n"
_AFTER_PLAN = r"\n\n(?:If you need specific details from before exiting plan mode|If this plan can be broken down into)"
_PLAN_FEEDBACK = "\n\nUser feedback on this plan: "


def typed_words(text: str) -> str:
    """Return the user's own words.

    The host puts its notes before the user's words. The same tags later in the text are the user's.
    """
    if not text.lstrip().startswith(_MAY_BE_THE_HOSTS):
        return text
    while tag := next((tag for tag in _HOST_TAGS if text.lstrip().startswith(f"<{tag}>")), None):
        text = text.partition(f"</{tag}>")[2].lstrip()
    opening = text.lstrip()
    if opening.startswith(("<command-name>", "<command-message>")):
        name, arguments = _inside("command-name", text).lstrip("/"), _inside("command-args", text)
        return f"/{name} {arguments}" if arguments and not re.fullmatch(_HOST_COMMANDS, name) else ""
    if opening.startswith("<user-memory-input>"):
        return _inside("user-memory-input", text)
    return "" if opening.startswith(_NOT_TYPED) else text


def split_plan(text: str, plan: str = "") -> tuple[str, str]:
    """Return the approved plan that a prompt hands to a fresh context, and the user's words.

    `plan` is the plan as the log names it. Older logs and hooks' payloads do not, so there the host's wording counts:
    its opening line, and then a heading or its closing sentence.
    """
    body = text.removeprefix(_PLAN)
    if not plan and (body == text or not (body.startswith("#") or re.search(_AFTER_PLAN, body))):
        return "", text
    body, _, feedback = body.replace(plan, "", 1).partition(_PLAN_FEEDBACK)
    return plan or re.split(_AFTER_PLAN, body)[0].strip(), re.split(_AFTER_PLAN, feedback)[0].strip()


def _inside(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()
