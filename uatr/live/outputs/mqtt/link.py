"""The connection to an MQTT broker: made again whenever it is lost, in the newest protocol that the broker speaks."""

import logging
import secrets
import ssl
import threading
from collections import deque
from typing import Any, NamedTuple

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

from uatr.base.errors import UatrError
from uatr.live.addresses import BrokerAddress, is_loopback
from uatr.live.outputs.mqtt.outbox import Publication
from uatr.live.settings import RunnerSettings

log = logging.getLogger(__name__)

_PROTOCOLS = {paho.MQTTv5: "5", paho.MQTTv311: "3.1.1", paho.MQTTv31: "3.1"}
_IN_FLIGHT = 20
_FIRST_WAIT_S = 1.0
_LONGEST_WAIT_S = 30.0
# Some older brokers hang up on MQTT 5 without a word. So does a poor link, which must not cost the reason codes.
_HANG_UPS_BEFORE_FALLBACK = 3
_UNSUPPORTED = "Unsupported protocol version"
_WRONG_HOST_CODES = (62, 64)  # OpenSSL's X509_V_ERR_HOSTNAME_MISMATCH and X509_V_ERR_IP_ADDRESS_MISMATCH


class Answer(NamedTuple):
    publication: Publication
    denial: str
    """The broker's reason for not taking it, or empty if it did."""


class Connection:
    """One connection. What is unanswered when it ends is forgotten, because the outbox still has it."""

    def __init__(self, protocol: MQTTProtocolVersion) -> None:
        self.client = paho.Client(
            CallbackAPIVersion.VERSION2, f"uatr{secrets.token_hex(8)}", protocol=protocol, reconnect_on_failure=False
        )
        self.client.on_connect = self._on_connect
        self.client.on_publish = self._on_publish
        self.ended = threading.Event()
        self.client.on_disconnect = lambda *_: self.ended.set()
        self.was_accepted = False
        self.refusal = ""
        self.unanswered: dict[int, Publication] = {}
        self._protocol = protocol
        self._replies: deque[tuple[int, paho.ReasonCode]] = deque()
        self._in_flight = _IN_FLIGHT
        self._can_retain = True

    def _on_connect(self, _client: object, _data: object, _flags: object, reason: paho.ReasonCode, limits: Any) -> None:
        if reason.is_failure:
            self.refusal = str(reason)
            return
        self._in_flight = min(_IN_FLIGHT, getattr(limits, "ReceiveMaximum", _IN_FLIGHT))
        self._can_retain = bool(getattr(limits, "RetainAvailable", True))
        self.was_accepted = True
        if self._protocol != paho.MQTTv5:
            log.warning("The broker speaks MQTT %s, which cannot report a denied topic.", _PROTOCOLS[self._protocol])

    def _on_publish(self, _client: object, _data: object, number: int, reason: paho.ReasonCode, _: object) -> None:
        self._replies.append((number, reason))

    @property
    def is_up(self) -> bool:
        return self.was_accepted and not self.ended.is_set()

    @property
    def room(self) -> int:
        """How many more messages may be sent before one is answered."""
        return self._in_flight - len(self.unanswered) if self.is_up else 0

    def publish(self, publication: Publication, *, retain: bool = False) -> None:
        sent = self.client.publish(publication.topic, publication.payload, qos=1, retain=retain and self._can_retain)
        self.unanswered[sent.mid] = publication

    def take_answers(self) -> list[Answer]:
        answers = []
        while self._replies:
            number, reason = self._replies.popleft()
            answers.append(Answer(self.unanswered.pop(number), str(reason) if reason.is_failure else ""))
        return answers


class Link:
    def __init__(self, address: BrokerAddress, settings: RunnerSettings) -> None:
        exposes_password = settings.mqtt_password and not is_loopback(address.host)
        if (settings.mqtt_ca or exposes_password) and not address.is_secure:
            raise UatrError("mqtt:// is not encrypted, so a password or certificate is no use.", "Use mqtts://.")
        self._address, self._settings = address, settings
        self._tls = _tls_context(settings.mqtt_ca) if address.is_secure else None
        self._stop = threading.Event()
        self._hang_ups = 0
        self.connection = Connection(paho.MQTTv5)
        """The latest, whether it is up or not."""
        self.failure = ""
        """Why the last attempt failed."""

    def start(self) -> None:
        threading.Thread(target=self._stay_connected, name="mqtt link", daemon=True).start()

    def close(self) -> None:
        self._stop.set()
        self.connection.client.disconnect()

    def _stay_connected(self) -> None:
        wait_s = _FIRST_WAIT_S
        while not self._stop.is_set():
            try:
                self.failure = self._use_best_protocol()
            except (OSError, ValueError) as error:
                self.failure = self._explain(error)
                self._hang_ups = 0
            if self.connection.was_accepted:
                wait_s = _FIRST_WAIT_S
            self._stop.wait(wait_s)
            wait_s = min(2 * wait_s, _LONGEST_WAIT_S)

    def _use_best_protocol(self) -> str:
        """Returns why the connection ended."""
        for protocol in _PROTOCOLS:
            connection = self._connect_until_ended(protocol)
            if connection.was_accepted:
                self._hang_ups = 0
                return "the connection was lost"
            if not connection.refusal:
                self._hang_ups += 1
                if self._hang_ups < _HANG_UPS_BEFORE_FALLBACK:
                    break
            elif connection.refusal != _UNSUPPORTED:
                break
        return connection.refusal or "it hung up; check the port, and whether it needs mqtts://"

    def _connect_until_ended(self, protocol: MQTTProtocolVersion) -> Connection:
        connection = self.connection = Connection(protocol)
        client = connection.client
        if self._settings.mqtt_username:
            client.username_pw_set(self._settings.mqtt_username, self._settings.mqtt_password or None)
        if self._tls:
            client.tls_set_context(self._tls)
        client.connect(self._address.host, self._address.port)
        client.loop_start()
        if self._stop.is_set():
            client.disconnect()
        connection.ended.wait()
        return connection

    def _explain(self, error: Exception) -> str:
        if isinstance(error, ssl.SSLCertVerificationError):
            if error.verify_code in _WRONG_HOST_CODES:
                return f"TLS: its certificate is not for {self._address.host}; use the host name that it is for"
            return f"TLS: its certificate is not trusted: {error.verify_message}; check --mqtt-ca and the clock"
        if isinstance(error, ssl.SSLError) or (self._tls and isinstance(error, ConnectionResetError)):
            return f"TLS: the handshake failed: {error}; check that this port is for mqtts://"
        return str(error)


def _tls_context(ca_file: str) -> ssl.SSLContext:
    remedy = "Give --mqtt-ca the PEM file of the authority that signed the broker's certificate."
    try:
        return ssl.create_default_context(cafile=ca_file or None)
    except ssl.SSLError:
        raise UatrError(f"The CA file {ca_file} holds no PEM certificate.", remedy) from None
    except OSError as error:
        raise UatrError(f"The CA file {ca_file} cannot be read: {error.strerror}.", remedy) from None
