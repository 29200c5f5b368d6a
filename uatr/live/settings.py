"""The runner's settings. Each is a command-line option and a key of the `--config` file."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from uatr.base.defaults import FULL_SCALE_RANGE_DB
from uatr.base.errors import UatrError
from uatr.base.settings import require, require_range
from uatr.runtime.passage_settings import PassageSettings

SECRETS = ("mqtt_username", "mqtt_password", "page_token")
# Far enough inside the calendar's own limits that no recording, in any zone, runs off either end.
_FIRST_YEAR, _LAST_YEAR = 1900, 2999


@dataclass(frozen=True)
class RunnerSettings:
    model: str = ""
    device: str = ""
    input: str = ""
    rate: int | None = None
    channel: int = 1
    full_scale_db: float | None = None
    hop: float = 1.0
    min_presence: float = PassageSettings.min_presence
    min_duration: float = PassageSettings.min_duration_s
    merge_gap: float = PassageSettings.merge_gap_s
    duration: float | None = None
    status_interval: float = 60.0
    start_time: str = ""
    trust_clock: bool = False
    edgetpu: bool = False
    json: bool = False
    log: str = ""
    quota_mb: float = 1_000.0
    mqtt: str = ""
    mqtt_ca: str = ""
    mqtt_outbox: str = ""
    nmea: str = ""
    nmea_baud: int = 4_800
    page: str = ""
    ais: str = ""
    ais_baud: int = 38_400
    position: tuple[float, ...] = ()
    """Latitude and longitude in degrees."""
    # Secrets come from the file or the environment, because every user can read a command line.
    mqtt_username: str = ""
    mqtt_password: str = field(default="", repr=False)
    page_token: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        if bool(self.device) == bool(self.input):
            raise UatrError(
                "The runner needs exactly one source of audio.", "Give --device /dev/audio, or --input FILE."
            )
        if self.input == "-" and self.rate is None:
            raise UatrError("Raw audio on a pipe does not say its sample rate.", "Add --rate HZ.")
        require(self.input != "-" or self.channel == 1, "A pipe carries one channel, so channel must be 1")
        require(self.duration is None or self.duration > 0, "duration must be above 0")
        require(not (self.device and self.start_time), "start_time is for a file or a pipe, not a device")
        require_range(self, channel=(1, 64), status_interval=(0.1, 86_400), quota_mb=(0.25, 1e9))
        if self.full_scale_db is not None:
            require_range(self, full_scale_db=FULL_SCALE_RANGE_DB)
        require(50 <= self.nmea_baud <= 4_000_000, f"nmea_baud must be from 50 to 4000000, not {self.nmea_baud}")
        require_range(self, ais_baud=(50, 4_000_000))
        if self.ais and self.input not in ("", "-"):
            raise UatrError(
                "Live AIS says nothing of a recorded file.", "Give `uatr analyze --ais` a log of that time."
            )
        if self.ais and self.ais == self.nmea:
            raise UatrError(f"{self.ais} is named for both ais and nmea.", "Give each its own port.")
        for name in SECRETS:
            # Python keeps an environment variable's stray bytes as these code points, and quotes them when it fails.
            has_stray_bytes = any("\udc80" <= letter <= "\udcff" for letter in getattr(self, name))
            require(not has_stray_bytes, f"{name} must be UTF-8 text")

    @property
    def is_real_time(self) -> bool:
        """Whether the audio is known to arrive as it happens, so that a time without any is audio lost."""
        return bool(self.device) or (self.input == "-" and self.trust_clock)

    def passage_settings(self) -> PassageSettings:
        return PassageSettings(self.min_presence, self.min_duration, self.merge_gap)

    def start_unix_s(self) -> float | None:
        if not self.start_time:
            return None
        try:
            start = datetime.fromisoformat(self.start_time)
        except ValueError:
            raise UatrError(f"{self.start_time} is not a time.", "Write it as 2027-01-02T10:00:00Z.") from None
        require(
            _FIRST_YEAR <= start.year <= _LAST_YEAR,
            f"start_time must be in the years {_FIRST_YEAR} to {_LAST_YEAR}, not {self.start_time}",
        )
        return start.replace(tzinfo=start.tzinfo or UTC).timestamp()
