from collections.abc import Iterable, Iterator

from uatr.arrays import Floats
from uatr.frontend.settings import FrontEnd
from uatr.frontend.stream import FeatureStream, Streams


def features_of(blocks: Iterable[Floats], rate_hz: float, settings: FrontEnd) -> Iterator[Streams]:
    return FeatureStream(settings, rate_hz).over(blocks)
