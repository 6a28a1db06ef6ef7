"""Reads the parts of OpenCode's messages, which its database and our plugin's payloads hold in the same form."""

from expmem.hosts.hooks.payload import Payload, mapping, text

# Our plugin marks a command's template. In a conversation from before setup, that of /init is known by its opening.
_INIT_TEMPLATE = "Create or update `AGENTS.md` for this repository.\n\n"

# Only `opencode run` makes a conversation in which the agent may ask nothing.
_MARK_OF_RUN = {"permission": "question", "pattern": "*", "action": "deny"}


def objects(payload: Payload, key: str) -> list[Payload]:
    value = payload.get(key)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def typed_words(part: Payload, session: Payload) -> str:
    """Return what the user wrote in a part of their message. Attached files and injected text are `synthetic`."""
    if part.get("type") != "text" or part.get("synthetic") or part.get("ignored"):
        return ""
    if "expmemTyped" in (notes := mapping(part, "metadata")):
        return text(notes, "expmemTyped")
    if (words := text(part, "text")).startswith(_INIT_TEMPLATE):
        return ""
    return _unquoted(words) if _MARK_OF_RUN in objects(session, "permission") else words


def outcome(part: Payload) -> tuple[str, bool]:
    """Return what a finished tool call printed, and whether it failed. A command that fails is `completed`."""
    state = mapping(part, "state")
    if state.get("status") == "error":
        return text(state, "error"), True
    return text(state, "output"), bool(mapping(state, "metadata").get("exit"))


def _unquoted(prompt: str) -> str:
    """Take away the quotes that `opencode run` puts around an argument with a space."""
    inner = prompt[1:-1]
    is_one_argument = prompt[:1] == prompt[-1:] == '"' and " " in inner and '"' not in inner.replace('\\"', "")
    return inner.replace('\\"', '"') if is_one_argument else prompt
