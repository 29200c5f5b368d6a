"""The review page's server. It answers only its own page, on this machine."""

import json
import re
import secrets
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from uatr.base.errors import UatrError
from uatr.live.outputs.page_server import PageHandler, PageServer
from uatr.survey.review.session import Review

_FILES = {"/": ("page.html", "text/html"), "/page.js": ("page.js", "text/javascript")}
_ADDRESS = re.compile(r"/(?P<what>item|unchecked|picture|sound)/(?P<place>[0-9]{1,9})")
_JSON = "application/json"
_LONGEST_POST_BYTES = 4096


class ReviewServer(PageServer):
    def __init__(self, review: Review, port: int = 0) -> None:
        """The token is new each time, so a page left open from an earlier review cannot decide on the wrong item."""
        self.review = review
        try:
            super().__init__(("127.0.0.1", port), self._content, secrets.token_urlsafe(16), _Handler)
        except (OSError, OverflowError) as error:
            raise UatrError(f"Port {port} cannot be used: {error}.", "Choose another --port, or none.") from None
        self.url = f"http://127.0.0.1:{self.server_address[1]}/?token={self.token}"

    def server_close(self) -> None:
        self.review.close()
        super().server_close()

    def _content(self, path: str) -> tuple[bytes, str] | None:
        if path in _FILES:
            name, kind = _FILES[path]
            return Path(__file__).with_name(name).read_bytes(), f"{kind}; charset=utf-8"
        if not (address := _ADDRESS.fullmatch(path)):
            return None
        what, place = address["what"], int(address["place"])
        if what in ("item", "unchecked"):
            view = self.review.view(place if what == "item" else self.review.next_unchecked(place))
            return json.dumps(view).encode(), _JSON
        if place >= len(self.review.items):
            return None
        if what == "picture":
            return self.review.picture(place), "image/png"
        return self.review.sound(place), "audio/wav"


class _Handler(PageHandler):
    server: ReviewServer

    def is_allowed(self) -> bool:
        own_origin = f"http://{self.headers.get('Host')}"
        # A browser names the origin of every POST, but not of a page's requests for its own files.
        origin = self.headers.get("Origin", own_origin if self.command == "GET" else "")
        return self.names_loopback() and origin == own_origin and super().is_allowed()

    def do_GET(self) -> None:
        self._reporting_errors(super().do_GET)

    def do_POST(self) -> None:
        if self.is_allowed():
            self._reporting_errors(self._change)
        else:
            self.send_error(HTTPStatus.FORBIDDEN)

    def _change(self) -> None:
        review, path = self.server.review, urlsplit(self.path).path
        match path, self._posted():
            case "/decide", {"place": int(place), "label": str(label), "vessel": str(vessel)} if self._has(place):
                review.decide(place, label, vessel)
                shown = review.next_unchecked(place + 1)
            case "/undo", {"place": int(place)} if place >= 0:
                undone = review.undo()
                shown = place if undone is None else undone
            case _:
                raise UatrError("The request was not understood.", "Load the page again.")
        self.reply(HTTPStatus.OK, json.dumps(review.view(shown)).encode(), _JSON)

    def _has(self, place: int) -> bool:
        return 0 <= place < len(self.server.review.items)

    def _posted(self) -> Any:
        try:
            length = int(self.headers.get("Content-Length", ""))
            return json.loads(self.rfile.read(length)) if 0 < length <= _LONGEST_POST_BYTES else None
        except (ValueError, RecursionError):
            return None

    def _reporting_errors(self, answer: Callable[[], None]) -> None:
        try:
            answer()
        except (ConnectionError, TimeoutError):
            raise  # the browser has gone
        except (UatrError, OSError) as error:
            self.reply(HTTPStatus.UNPROCESSABLE_ENTITY, json.dumps({"error": str(error)}).encode(), _JSON)
