"""Takes Gemini CLI's own words out of a prompt and of a tool's result. Standard library only."""

import re

from expmem.hosts.genai.parts import without_additions

# Text of the host that is logged as the user's with no flag.
_NOT_TYPED = (
    "System: ",
    "I ran the following shell command:\n```",
    "Here is the user's editor context as a JSON object.",
    "Here is a summary of changes in the user's editor context",
    "<state_snapshot>",
)
_HINT = r"(?s)User (?:steering update|hints):\s*<user_input>\s*(.*?)\s*</user_input>"
_AFTER_OUTPUT = r"(?:\n(?:Exit Code|Signal|Background PIDs|Process Group PGID): [^\n]*){1,4}$"


def typed_words(prompt: str) -> str:
    words = without_additions(prompt, "hook_context", "session_context")
    if hint := re.match(_HINT, words):
        return hint[1]
    return "" if words.startswith(_NOT_TYPED) or words == "Please continue." else words


def unwrapped(result: str) -> str:
    """Return a tool's result without the tags around it, and without what hooks have added."""
    result = without_additions(result, "hook_context")
    return re.sub(r"^<untrusted_context[^>\n]*>\n|\n</untrusted_context>$", "", result)


def command_result(result: str) -> tuple[str, bool]:
    """Return what a command printed, and whether it failed. To the host, any exit code is a success."""
    report = unwrapped(result)
    ending = found[0] if (found := re.search(_AFTER_OUTPUT, report)) else ""
    output = report.removesuffix(ending).removeprefix("Output: ")
    return "" if output == "(empty)" else output, bool(re.search(r"Exit Code: -?[1-9]", ending))
