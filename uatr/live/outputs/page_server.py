"""The live page's HTTP server: read-only, bounded, and closed to those without the token."""

import hmac
import socket
import socketserver
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qs, urlsplit

from uatr.base.errors import UatrError
from uatr.live.addresses import is_loopback, split_address

Content = Callable[[str], tuple[bytes, str] | None]
"""From a path to its bytes and their type."""
_CONNECTIONS = 16
_POLICY = "default-src 'self'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"


class PageServer(socketserver.ThreadingTCPServer):
    daemon_threads = allow_reuse_address = True

    def __init__(self, address: tuple[str, int], content: Content, token: str) -> None:
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        self.content, self.token = content, token
        self._open: set[Any] = set()
        super().__init__(address, _Handler)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        self._open.add(request)
        return len(self._open) <= _CONNECTIONS

    def close_request(self, request: Any) -> None:
        self._open.discard(request)
        super().close_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser that goes away is not worth a traceback."""


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    timeout = 5

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if not self._allowed(url.path, parse_qs(url.query).get("token", [""])[0]):
            self.send_error(HTTPStatus.FORBIDDEN, explain="Add ?token=… to the address, or use localhost.")
        elif (content := self.server.content(url.path)) is None:
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            self.send_response(HTTPStatus.OK)
            headers = {
                "Content-Type": content[1],
                "Content-Length": str(len(content[0])),
                "Content-Security-Policy": _POLICY,
                "Cache-Control": "no-store",
                "Referrer-Policy": "no-referrer",
                "X-Content-Type-Options": "nosniff",
            }
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content[0])

    def _allowed(self, path: str, token: str) -> bool:
        if wanted := self.server.token:
            return path == "/page.js" or hmac.compare_digest(token.encode(), wanted.encode())
        # Otherwise a web site could point its own name at 127.0.0.1 and read the page.
        with suppress(UatrError):
            return is_loopback(split_address(self.headers.get("Host", ""), default_port=80)[0])
        return False

    def log_message(self, format: str, *args: Any) -> None:
        """Requests carry the token, so they are not logged."""
