"""Reads the parts of which these hosts make a message. Standard library only: hooks use it."""

import re

from expmem.hosts.hooks.payload import Payload, mapping, text

_ATTACHED = "\n--- Content from referenced files ---"


def parts_in(content: object) -> list[Payload]:
    parts = content if isinstance(content, list) else [content]
    return [{"text": part} if isinstance(part, str) else part for part in parts if isinstance(part, str | dict)]


def texts_in(content: object) -> list[str]:
    """Return a message's texts, without the model's reasoning."""
    return [words for part in parts_in(content) if (words := text(part, "text")) and not part.get("thought")]


def result_text(part: Payload) -> str:
    """Return what a tool answered, from a part that holds a `functionResponse`."""
    response = mapping(mapping(part, "functionResponse"), "response")
    return text(response, "error") or text(response, "output")


def without_additions(prompt: str, *tags: str) -> str:
    """Take from a prompt the files that the host has attached, and its blocks with these tags before and after."""
    prompt = prompt.partition(_ATTACHED)[0].strip()
    names = "|".join(tags)
    while opening := re.match(f"<({names})>", prompt):
        prompt = prompt.partition(f"</{opening[1]}>")[2].lstrip()
    while closing := re.search(f"</({names})>$", prompt[-100:]):
        before, opened, _ = prompt.rpartition(f"<{closing[1]}>")
        if not opened:
            break
        prompt = before.rstrip()
    return prompt
