"""Events and gaps to an MQTT broker through a stored outbox, and status lines and new labels while the link is up."""

import os
import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from uatr.base.storage import fingerprint
from uatr.live.addresses import broker_address
from uatr.live.outputs.mqtt.link import Connection, Link
from uatr.live.outputs.mqtt.outbox import Outbox, Publication
from uatr.live.outputs.output import Message, Output
from uatr.live.settings import RunnerSettings
from uatr.runtime.lines import EventLine, Line, StatusLine, UpdateLine, to_json
from uatr.runtime.model_file import ModelCard

_GRACE_S = 3.0
_DENIED_RETRY_S = 60.0


class Mqtt(Output):
    """A message leaves the outbox only once the broker has accepted it, so it may arrive twice."""

    types = (*Output.types, "update")

    def __init__(self, settings: RunnerSettings, card: ModelCard) -> None:
        address = broker_address(settings.mqtt)
        self._prefix = address.prefix
        self._link = Link(address, settings)
        self._path = Path(settings.mqtt_outbox or _state_folder() / f"outbox-{fingerprint(settings.mqtt)}.sqlite")
        self._outbox = Outbox(self._path, self._topic)
        self._connection = self._link.connection
        self._status: Publication | None = None
        self._update: Publication | None = None
        self._told_label = ""
        self._denials: dict[str, str] = {}
        self._paused_topics: set[str] = set()
        self._started_s = self._retried_s = time.monotonic()
        self._link.start()

    def _topic(self, line: Line) -> str:
        if isinstance(line, EventLine):
            return f"{self._prefix}/event/{quote(line.label, safe='')}"
        return f"{self._prefix}/{line.type}"

    def write(self, message: Message) -> None:
        if not isinstance(message.line, StatusLine):
            self._outbox.add(message.line)
        elif self._link.connection.is_up:
            self._status = Publication(self._topic(message.line), to_json(message.line))
        if isinstance(message.line, EventLine):
            self._told_label, self._update = message.line.label, None
        elif isinstance(message.line, UpdateLine):
            self._offer_update(message.line)

    def _offer_update(self, update: UpdateLine) -> None:
        """Only a new label is worth a thin link's bytes, and only while it is news."""
        if update.label != self._told_label and self._link.connection.is_up:
            self._told_label = update.label
            self._update = Publication(self._topic(update), to_json(update))

    def tick(self) -> None:
        self._exchange()
        if time.monotonic() - self._started_s > _GRACE_S:
            self._raise_link_problem()

    def close(self) -> None:
        deadline_s = time.monotonic() + _GRACE_S
        try:
            while time.monotonic() < deadline_s:
                with suppress(OSError):  # what cannot be stored needs the time most
                    self._exchange()
                if not self._is_busy():
                    break
                time.sleep(0.02)
            self._exchange()
            if self._link.failure or self._denials:
                self._raise_link_problem()
        finally:
            self._link.close()
            self._outbox.close()

    def _is_busy(self) -> bool:
        return bool(self._outbox.has_unsent or self._outbox.unstored or self._connection.unanswered)

    def _exchange(self) -> None:
        """Forget what the broker has accepted, store what is new, and send more."""
        self._take_answers()
        self._rewind_when_due()
        connection = self._connection
        if self._status and connection.room:
            connection.publish(self._status, retain=True)
            self._status = None
        try:
            self._outbox.store()
            self._send(connection, self._outbox.take(connection.room, skipping=self._paused_topics))
            if self._update and connection.room and not self._outbox.has_unsent:  # so that it follows its `open`
                connection.publish(self._update)
                self._update = None
        except (sqlite3.Error, OSError) as error:
            # With no room on the disk, the link is the only safe place.
            self._send(connection, [one for one in self._outbox.unstored if one.topic not in self._paused_topics])
            raise OSError(f"the outbox {self._path} cannot be stored: {error}") from None

    @staticmethod
    def _send(connection: Connection, publications: list[Publication]) -> None:
        for publication in publications:
            if connection.room and publication not in connection.unanswered.values():
                connection.publish(publication)

    def _take_answers(self) -> None:
        for answer in self._connection.take_answers():
            topic = answer.publication.topic
            if answer.denial:
                self._denials[topic] = answer.denial
                self._paused_topics.add(topic)
            else:
                self._denials.pop(topic, None)
                self._outbox.remove(answer.publication)

    def _rewind_when_due(self) -> None:
        """Offer every waiting message again on a new connection, and now and then while a topic is denied."""
        latest = self._link.connection
        is_retry_due = self._paused_topics and time.monotonic() - self._retried_s >= _DENIED_RETRY_S
        if latest is not self._connection or is_retry_due:
            self._connection, self._retried_s = latest, time.monotonic()
            self._paused_topics.clear()
            self._outbox.rewind()

    def _raise_link_problem(self) -> None:
        if not self._connection.is_up:
            cause = self._link.failure or "no answer yet"
            raise ConnectionError(f"the broker is not connected ({cause}); events and gaps wait in the outbox")
        if self._denials:
            topics = ", ".join(f"{topic} ({reason})" for topic, reason in sorted(self._denials.items()))
            raise PermissionError(f"the broker denies {topics}; denied events and gaps wait in the outbox")


def _state_folder() -> Path:
    """systemd's state directory for a service, or else the user's own."""
    home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "uatr"
    return Path(os.environ.get("STATE_DIRECTORY") or home)


open_output = Mqtt
