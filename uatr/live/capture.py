"""The capture process: reads a card, and writes timed chunks to its standard output.

It is a process of its own because audio libraries can hang or abort when a card is pulled out, and list the
cards only once. The runner kills it and starts another.
"""

import json
import os
import struct
import sys
import threading
import time

from uatr.base.errors import UatrError
from uatr.live.cards import open_card
from uatr.live.cards.card import Unavailable

HEADER = struct.Struct("<cdI")
"""The kind of message, the time by `steady_s`, and the size of what follows."""
AUDIO, AUDIO_AFTER_LOSS, OPENED, UNAVAILABLE, REFUSED = b"a", b"l", b"o", b"u", b"r"


def steady_s() -> float:
    """A clock that all processes share, that is never stepped, and that counts time asleep where it can."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


def _send(kind: bytes, payload: bytes) -> None:
    sys.stdout.buffer.write(HEADER.pack(kind, steady_s(), len(payload)) + payload)
    sys.stdout.buffer.flush()


def _exit_with_runner() -> None:
    os.read(0, 1)
    os._exit(0)


def main() -> None:
    device, rate_hz, channel = json.loads(sys.argv[1])
    threading.Thread(target=_exit_with_runner, daemon=True).start()
    try:
        card = open_card(device, rate_hz, channel)
        _send(OPENED, json.dumps(card[:-1]).encode())
        while True:
            data, lost = card.read()
            _send(AUDIO_AFTER_LOSS if lost else AUDIO, data)
    except UatrError as error:
        _send(REFUSED, json.dumps([error.cause, error.remedy]).encode())
    except (Unavailable, OSError) as error:
        _send(UNAVAILABLE, json.dumps(str(error)).encode())
    finally:
        os._exit(0)  # closing a card that has gone can hang


if __name__ == "__main__":
    main()
