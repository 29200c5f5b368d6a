"""Putting the runner together from its settings."""

import dataclasses
import logging
import os
import signal
import threading
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from uatr.base.defaults import DEFAULT_MODEL
from uatr.base.errors import UatrError
from uatr.live.libraries import missing_libraries
from uatr.live.outputs import open_outputs
from uatr.live.pipe import PipeSource
from uatr.live.runner import Runner
from uatr.live.settings import RunnerSettings
from uatr.live.sources import FileSource, Source
from uatr.runtime.classifier import Classifier
from uatr.runtime.model_file import BUILT_IN, ModelFile
from uatr.runtime.self_test import check_self_test

if TYPE_CHECKING:
    from uatr.live.ais.watch import LiveAis

log = logging.getLogger(__name__)


def load_checked(name: str, *, edge_tpu: bool = False) -> Classifier:
    """A model that has passed its self-test on this machine. With no name, the default run's or the built-in one."""
    if not name:
        name = str(DEFAULT_MODEL) if os.path.lexists(DEFAULT_MODEL) else BUILT_IN
        log.info("Using %s.", "the built-in model, which finds vessels but gives no type" if name == BUILT_IN else name)
    model = ModelFile.read(name)
    if edge_tpu:
        from uatr.live.coral import edge_tpu_works

        edge_tpu = edge_tpu_works(name, model)
    classifier = Classifier(model, edge_tpu=edge_tpu)
    check_self_test(classifier)
    if model.card.simulated:
        log.warning("This model was trained on simulated audio. Its labels mean nothing on real vessels.")
    return classifier


def stream(settings: RunnerSettings) -> None:
    classifier = load_checked(settings.model, edge_tpu=settings.edgetpu)
    classifier.hop_frames(settings.hop)
    source = _source(settings)
    unavailable = missing_libraries(settings)
    settings = _without_outputs(settings, unavailable)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with _live_ais(settings, source) as ais, open_outputs(settings, classifier.card, stop) as outputs:
        log.info("Ready. Classes: %s.", ", ".join(classifier.card.labels))
        runner = Runner(classifier, source, outputs, settings, unavailable, ais)
        runner.run(stop)
    if not (runner.windows or stop.is_set()):
        window_s = classifier.card.front_end.window_s
        raise UatrError(f"{source.name} gave less audio than one window.", f"Give it at least {window_s:g} s.")


def _without_outputs(settings: RunnerSettings, unavailable: dict[str, str]) -> RunnerSettings:
    """Live audio cannot be heard again, so it is classified with the outputs that work. A file can wait."""
    is_live = bool(settings.device) or settings.input == "-"
    for name, problem in unavailable.items():
        if not is_live:
            raise UatrError(f"The {name} output cannot start: {problem}.", f"Install it, or leave out --{name}.")
        log.warning("The %s output is off until the next start: %s. Classification goes on.", name, problem)
    turned_off: dict[str, Any] = dict.fromkeys(unavailable, "")
    return dataclasses.replace(settings, **turned_off)


def _live_ais(settings: RunnerSettings, source: Source) -> "AbstractContextManager[LiveAis | None]":
    if not settings.ais:
        return nullcontext()
    from uatr.live.ais.watch import LiveAis

    return closing(LiveAis(settings, source.unix_time))


def _source(settings: RunnerSettings) -> Source:
    if settings.device:
        from uatr.live.device import DeviceSource

        return DeviceSource(settings.device, settings.rate, settings.channel, trust_clock=settings.trust_clock)
    if settings.input == "-":
        return PipeSource(settings.rate or 0, settings.start_unix_s(), live=settings.trust_clock)
    return FileSource(Path(settings.input), settings.channel, settings.start_unix_s())
