"""Which libraries a view covers."""

from expmem.core.call import Call
from expmem.core.store import Library
from expmem.web.calls import PageBody, covered
from expmem.web.page.all_libraries import each_library


def libraries_on_show(call: Call, asked: PageBody) -> dict[Library, Call]:
    """Return each with a call that reads it. "All workspaces" takes in every one, unless a library is chosen."""
    if covered(asked.workspace) and not asked.library:
        return each_library(call)
    return dict.fromkeys(call.libraries(), call)
