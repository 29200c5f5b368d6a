"""The libraries that only some outputs need, which a board that was updated without pip can lack."""

import shlex
import sys
from importlib import import_module

from uatr.live.settings import RunnerSettings


def missing_libraries(settings: RunnerSettings) -> dict[str, str]:
    """For each output that is turned on but lacks its library, what is wrong and the command that mends it."""
    problems = {}
    # Neither module is in a look-alike: Debian 12's paho-mqtt 1.6, or the unrelated package named `serial`.
    if settings.mqtt and not _imports("paho.mqtt.enums"):
        problems["mqtt"] = _not_installed("paho-mqtt>=2.1")
    if settings.nmea.startswith("/") and not _imports("serial.serialutil"):
        problems["nmea"] = _not_installed("pyserial>=3.5")
    if settings.ais.startswith("/") and not _imports("serial.serialutil"):
        problems["ais"] = _not_installed("pyserial>=3.5")
    if settings.ais and not _imports("pyais"):
        problems["ais"] = _not_installed("pyais")
    return problems


def _imports(module: str) -> bool:
    try:
        import_module(module)
    except ImportError:
        return False
    return True


def _not_installed(requirement: str) -> str:
    command = shlex.join([sys.executable, "-m", "pip", "install", requirement])
    return f"{requirement} is not installed (run: {command})"
