"""Keeps out web pages, which can reach a server on loopback through their visitor's browser."""

import hmac
import ipaddress
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from circlet.llm.serve._protocol import error_response


class Guard:
    """A page of another site sends its Origin. One whose name was pointed at this machine sends
    that name as the Host."""

    def __init__(self, app: ASGIApp, address: str, names: Iterable[str], key: str | None) -> None:
        self._app = app
        self._on_loopback = ipaddress.ip_address(address).is_loopback
        self._names = {"localhost", *(name.lower() for name in names)}
        self._key = key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Headers(scope=scope))
        await (error_response(*refusal) if refusal else self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> tuple[int, str] | None:
        host = headers.get("host", "")
        if not self._is_ours(host):
            return 403, "this server does not go by that host name; see --allow-host"
        if headers.get("origin") not in (None, f"http://{host}"):
            return 403, "requests from other origins are refused"
        offered = headers.get("authorization", "").encode("latin-1")
        if self._key and not hmac.compare_digest(offered, f"Bearer {self._key}".encode()):
            return 401, "the API key is wrong or missing"
        return None

    def _is_ours(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return (
                name in self._names
                or ipaddress.ip_address(name).is_loopback
                or not self._on_loopback
            )
        except ValueError:
            return False
