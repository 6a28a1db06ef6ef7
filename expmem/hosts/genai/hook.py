"""What these hosts' hooks have in common."""

from typing import Any

from expmem.hosts.hooks.event_hook import EventHook
from expmem.hosts.hooks.payload import Payload
from expmem.hosts.hooks.request import HookRequest


class GenaiHook(EventHook):
    def request(self, home: str, payload: Payload) -> HookRequest | None:
        request = super().request(home, payload)
        # The host drops what is said before a tool, so the rules of an act come with its result.
        return request._replace(can_inject=False) if request and request.event == "act" else request

    def tell_model(self, payload: Payload, context: str) -> dict[str, Any]:
        # The host escapes angle brackets. A tag that we have escaped in stored text would then look like our own.
        return super().tell_model(payload, context.replace("&lt;", "&amp;lt;"))
