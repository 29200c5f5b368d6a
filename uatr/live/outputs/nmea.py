"""NMEA 0183 sentences over UDP or a serial port."""

import socket
from typing import Any

from uatr.base.errors import UatrError
from uatr.live.addresses import split_address
from uatr.live.outputs.nmea_sentences import TYPES, sentences
from uatr.live.outputs.output import Message, Output
from uatr.live.settings import RunnerSettings
from uatr.runtime.model_file import ModelCard


class _Udp(Output):
    types = TYPES

    def __init__(self, address: str, full_scale_db: float | None) -> None:
        self._full_scale_db = full_scale_db
        self._address = split_address(address)
        self._socket = socket.socket(socket.AF_INET6 if ":" in self._address[0] else socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)

    def write(self, message: Message) -> None:
        for datagram in sentences(message.line, self._full_scale_db):
            self._socket.sendto(datagram, self._address)


class _Serial(Output):
    types = TYPES

    def __init__(self, device: str, baud: int, full_scale_db: float | None) -> None:
        import serial

        self._full_scale_db = full_scale_db
        self._port: Any = serial.Serial(baudrate=baud, write_timeout=1)
        self._port.port = device

    def write(self, message: Message) -> None:
        # Opened here, so that an adapter that is plugged in late, or again, is picked up.
        try:
            if not self._port.is_open:
                self._port.open()
            self._port.write(b"".join(sentences(message.line, self._full_scale_db)))
        except OSError:
            self._port.close()
            raise


def open_output(settings: RunnerSettings, card: ModelCard) -> Output:
    if settings.nmea.startswith("udp://"):
        return _Udp(settings.nmea.removeprefix("udp://"), settings.full_scale_db)
    if not settings.nmea.startswith("/"):
        raise UatrError(f"{settings.nmea} is no place for NMEA.", "Write udp://HOST:PORT, or a device's full path.")
    return _Serial(settings.nmea, settings.nmea_baud, settings.full_scale_db)
