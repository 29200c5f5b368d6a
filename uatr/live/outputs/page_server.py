"""The HTTP server of the live page and the review page: bounded, and closed to those without the token."""

import hmac
import re
import socket
import socketserver
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from uatr.base.errors import UatrError
from uatr.live.addresses import is_loopback, split_address

Content = Callable[[str], tuple[bytes, str] | None]
"""From a path to its bytes and their type."""
_CONNECTIONS = 16
_FINISH_S = 3.0
_POLICY = "default-src 'self'; style-src 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'"
_HEADERS = {
    "Accept-Ranges": "bytes",
    "Cache-Control": "no-store",
    "Content-Security-Policy": _POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_RANGE = re.compile(r"bytes=(?P<first>[0-9]{1,18})-(?P<last>[0-9]{0,18})")


class PageServer(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True

    def __init__(
        self, address: tuple[str, int], content: Content, token: str, handler: "type[PageHandler] | None" = None
    ) -> None:
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        self.content, self.token = content, token
        self._open: set[Any] = set()
        super().__init__(address, handler or PageHandler)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        self._open.add(request)
        return len(self._open) <= _CONNECTIONS

    def close_request(self, request: Any) -> None:
        self._open.discard(request)
        super().close_request(request)

    def server_close(self) -> None:
        """Lets requests finish, since a thread that is in compiled code when Python exits can abort the process."""
        super().server_close()
        deadline_s = time.monotonic() + _FINISH_S
        while self._open and time.monotonic() < deadline_s:
            time.sleep(0.02)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser that goes away is not worth a traceback."""


class PageHandler(BaseHTTPRequestHandler):
    """It only reads."""

    server: PageServer
    timeout = 5

    def do_GET(self) -> None:
        if not self.is_allowed():
            self.send_error(HTTPStatus.FORBIDDEN, explain=self._refusal())
        elif (content := self.server.content(urlsplit(self.path).path)) is None:
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            self._send_asked_range(*content)

    def _refusal(self) -> str:
        if self.server.token:
            return "The token is missing or wrong. End the address with ?token= and the token that is now in use"
        return "Without a token, this page answers only to the names localhost and 127.0.0.1"

    def _send_asked_range(self, body: bytes, kind: str) -> None:
        """A browser seeks only in sound that can be had in parts. Other forms of range get the whole (RFC 9110)."""
        asked = _RANGE.fullmatch(self.headers.get("Range", ""))
        if not asked:
            return self.reply(HTTPStatus.OK, body, kind)
        first = int(asked["first"])
        part = body[first : int(asked["last"]) + 1 if asked["last"] else None]
        if not part:
            return self.reply(HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE, b"", kind, f"bytes */{len(body)}")
        self.reply(HTTPStatus.PARTIAL_CONTENT, part, kind, f"bytes {first}-{first + len(part) - 1}/{len(body)}")

    def reply(self, status: HTTPStatus, body: bytes, kind: str, content_range: str = "") -> None:
        self.send_response(status)
        for header in {**_HEADERS, "Content-Type": kind, "Content-Length": str(len(body))}.items():
            self.send_header(*header)
        if content_range:
            self.send_header("Content-Range", content_range)
        self.end_headers()
        self.wfile.write(body)

    def is_allowed(self) -> bool:
        if not self.server.token:
            return self.names_loopback()
        url = urlsplit(self.path)
        if url.path == "/page.js":
            return True
        right = self.server.token.encode()
        return any(hmac.compare_digest(token.encode(), right) for token in _readings_of_token(url.query))

    def names_loopback(self) -> bool:
        """Otherwise a web site could point its own name at 127.0.0.1 and read the page."""
        with suppress(UatrError):
            return is_loopback(split_address(self.headers.get("Host", ""), default_port=80)[0])
        return False

    def log_message(self, format: str, *args: Any) -> None:
        """Requests carry the token, so they are not logged."""


def _readings_of_token(query: str) -> list[str]:
    """A program encodes a token, but a person pastes it as it is, with any `+`, `&` or `%` in it."""
    encoded = parse_qs(query).get("token", [""])[0]
    pasted = query.partition("token=")[2]
    return [encoded, pasted, unquote(pasted)]
