"""A proprietary NMEA 0183 sentence for each window and event, over UDP or a serial port."""

import operator
import socket
from functools import reduce
from typing import Any

from uatr.base.errors import UatrError
from uatr.live.addresses import split_address
from uatr.live.outputs.output import Message, Output
from uatr.live.settings import RunnerSettings
from uatr.runtime.lines import EventLine, WindowLine
from uatr.runtime.model_file import ModelCard

_KINDS = {"window": "W", "open": "O", "close": "C"}
_MAX_LENGTH = 82
_RESERVED = b"$*,!\\^~"


def sentence(line: WindowLine | EventLine, full_scale_db: float | None = None) -> bytes:
    """`$PUATR,kind,hhmmss.ss,ddmmyy,start_s,label,confidence,level*checksum`.

    A sentence has no field for a unit, so a level that was calibrated with `full_scale_db` goes back to dBFS.
    """
    time = line.time
    clock = [time[11:22].replace(":", ""), time[8:10] + time[5:7] + time[2:4]] if time else ["", ""]
    kind = _KINDS[line.state if isinstance(line, EventLine) else line.type]
    head = ",".join(["PUATR", kind, *clock, f"{line.start_s:.1f}", ""])
    tail = f",{line.confidence:.2f},{line.level_db - (full_scale_db or 0):.1f}"
    return _framed(head, line.label, tail)


def match_sentence(line: EventLine) -> bytes:
    """`$PUATA,kind,start_s,ais,mmsi,cpa_m,ais_type,vessel_name*checksum`, which follows the event's own sentence."""
    ship = ["", "", ""] if line.mmsi is None else [f"{line.mmsi:09}", f"{line.cpa_m:.0f}", line.ais_type or ""]
    head = ",".join(["PUATA", _KINDS[line.state], f"{line.start_s:.1f}", line.ais or "", *ship, ""])
    return _framed(head, line.vessel_name or "", "")


def sentences(line: WindowLine | EventLine, full_scale_db: float | None) -> list[bytes]:
    if isinstance(line, EventLine) and line.ais:
        return [sentence(line, full_scale_db), match_sentence(line)]
    return [sentence(line, full_scale_db)]


def _framed(head: str, text: str, tail: str) -> bytes:
    """The sentence, with as much of `text` as fits."""
    for letter in text:
        # The standard writes a reserved or unprintable byte as ^ and its hexadecimal code.
        code = "".join(chr(b) if 32 <= b < 127 and b not in _RESERVED else f"^{b:02X}" for b in letter.encode())
        if len(f"${head}{code}{tail}*00\r\n") > _MAX_LENGTH:
            break
        head += code
    body = (head + tail).encode()
    return b"$%s*%02X\r\n" % (body, reduce(operator.xor, body))


class _Udp(Output):
    types = ("window", "event")

    def __init__(self, address: str, full_scale_db: float | None) -> None:
        self._full_scale_db = full_scale_db
        self._address = split_address(address)
        self._socket = socket.socket(socket.AF_INET6 if ":" in self._address[0] else socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)

    def write(self, message: Message) -> None:
        assert isinstance(message.line, WindowLine | EventLine)
        for datagram in sentences(message.line, self._full_scale_db):
            self._socket.sendto(datagram, self._address)


class _Serial(Output):
    types = ("window", "event")

    def __init__(self, device: str, baud: int, full_scale_db: float | None) -> None:
        import serial

        self._full_scale_db = full_scale_db
        self._port: Any = serial.Serial(baudrate=baud, write_timeout=1)
        self._port.port = device

    def write(self, message: Message) -> None:
        assert isinstance(message.line, WindowLine | EventLine)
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
