"""Tells the user's own words from the rest of what Codex sends as a prompt. Standard library only."""

import json
import re

from expmem.light_typing import Any

# The IDE extension and the app put open files, selections and the like first, each under a heading or in a tag.
_WRAPPER_OPENINGS = ("# ", "## ", "<", "The attached pasted text file")
_REQUEST = r"(?m)^## My request(?: for Codex)?:"
_ONLY_CONTEXT = ("# Context from my IDE setup:", "# Files mentioned by the user:")
_COMMENT_SECTION = r"(?ms)^# (?:Diff|Browser) comments:$.*"
_COMMENT = r"(?ms)^Comment:\s(.*?)(?=^## (?:User Comment|Comment|Requested annotation) \d|^# [^\n]*:$|^<[\w-]+[ >]|\Z)"
_IMAGE_CAPTION = r"(?m)^The next image (?:shows|is untrusted) .*"
_PLAN = r"PLEASE IMPLEMENT THIS PLAN:\n|A previous agent produced the plan below[^\n]*\n"
_REPLIES = "send_user_message_question_reply"
# The host's notes, and the prompts behind /init and /review.
_NOT_TYPED = (
    f"<{_REPLIES}>",
    "<environment_context>",
    "<user_instructions>",
    "<user_shell_command>",
    "<user_action>",
    "<turn_aborted>",
    "<hook_prompt",
    "<subagent_notification>",
    "<codex_internal_context",
    "<heartbeat>",
    "# AGENTS.md instructions for ",
    "Generate a file named AGENTS.md that serves as a contributor guide for this repository.\nBefore writing",
    "Generate a file named AGENTS.md that serves as a contributor guide for this repository.\nYour goal",
    "Review the current code changes (staged, unstaged, and untracked files) and provide prioritized findings.",
    "Review the code changes against the base branch '",
    "Review the code changes introduced by commit ",
)


def split_prompt(text: str) -> tuple[str, str]:
    """Return the model's plan that a prompt hands back to it, and the user's own words."""
    comments, request = _unwrap(text)
    if plan := re.match(_PLAN, request):
        return request[plan.end() :].strip(), "\n\n".join(comments)
    typed = "" if request.lstrip().startswith(_NOT_TYPED) else request
    return "", "\n\n".join(filter(None, [*comments, typed]))


def question_replies(text: str) -> list[dict[str, Any]]:
    """Return the answers in a prompt that replies to questions which the agent did not wait for."""
    request = _unwrap(text)[1].lstrip()
    return _objects_in(_REPLIES, request) if request.startswith(f"<{_REPLIES}>") else []


def _unwrap(text: str) -> tuple[list[str], str]:
    """Return the comments that the user attached to a diff, a page or a reply, and the request itself."""
    if not text.lstrip().startswith(_WRAPPER_OPENINGS):
        return [], text
    # The last heading counts, since a selection can hold one too.
    *context, request = re.split(_REQUEST, text.replace("\r\n", "\n"))
    if not context:
        return [], "" if text.lstrip().startswith(_ONLY_CONTEXT) else text
    wrapper = "".join(context)
    comments = re.findall(_COMMENT, "".join(re.findall(_COMMENT_SECTION, wrapper)))
    comments += [note.get("annotation") for note in _objects_in("response-annotations", wrapper)]
    comments = [comment.strip() for comment in comments if isinstance(comment, str)]
    return comments, re.sub(_IMAGE_CAPTION, "", request).strip()


def _objects_in(tag: str, text: str) -> list[dict[str, Any]]:
    try:
        value = json.loads(text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0])
    except (ValueError, RecursionError):
        return []
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, dict)]
