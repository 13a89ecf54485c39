"""When a schedule runs: a cron expression in a named time zone.

As in cron, a time that summer time skips runs when the clocks have changed, and one that comes twice runs once.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time
from functools import cache
from itertools import islice
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from core.errors import AssayError, suggesting
from core.store.columns import now
from core.text import folded, in_a_line
from core.translations import _, msg

LONGEST_CRON = 200
#: By cron's numbers, in the week's order.
DAY_NAMES = {
    1: msg("Monday"),
    2: msg("Tuesday"),
    3: msg("Wednesday"),
    4: msg("Thursday"),
    5: msg("Friday"),
    6: msg("Saturday"),
    0: msg("Sunday"),
}
_SHORTHANDS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}
_PLAIN = re.compile(r"(\d\d?) (\d\d?) \* \* (\*|[0-6](?:,[0-6])*)")


@dataclass(frozen=True)
class Timetable:
    cron: str
    timezone: str

    @staticmethod
    def cron_for(at: time, days: Collection[int] = ()) -> str:
        """Write the expression for a time of day, on every day or on these."""
        return f"{at.minute} {at.hour} * * {','.join(str(day) for day in DAY_NAMES if day in days) or '*'}"

    @property
    def plain(self) -> tuple[time, list[int]] | None:
        """Return the time and the days, if `cron_for` could have written it."""
        if not (found := _PLAIN.fullmatch(self.cron)):
            return None
        return time(int(found[2]), int(found[1])), [int(day) for day in re.findall(r"\d", found[3])]

    @property
    def described(self) -> str:
        if not self.plain:
            return f"{self.cron} ({self.timezone})"
        at, days = self.plain
        shown = {"time": f"{at:%H:%M}", "zone": self.timezone}
        if not days:
            return _("Every day at {time} ({zone})", **shown)
        return _("Every {days} at {time} ({zone})", days=" / ".join(str(DAY_NAMES[day]) for day in days), **shown)

    def times(self, count: int, after: datetime | None = None) -> list[datetime]:
        """List the next times, in UTC."""
        return list(islice(self._after(after or now()), count))

    def shown(self, moment: datetime) -> str:
        return f"{moment.astimezone(ZoneInfo(self.timezone)):%Y-%m-%d %H:%M}"

    def listed(self, moments: Sequence[datetime]) -> str:
        return _("Next: {times}", times=" · ".join(map(self.shown, moments)))

    def _after(self, moment: datetime) -> Iterator[datetime]:
        for local in CronSim(self.cron, moment.astimezone(ZoneInfo(self.timezone))):
            # From within an hour that comes twice, the next time on the clock's face may be past.
            if (found := local.astimezone(UTC)) > moment:
                yield (moment := found)


@cache
def zones() -> list[str]:
    return ["UTC", *sorted(name for name in available_timezones() if "/" in name)]


def read_time(text: str) -> time:
    """Read a time of day on the 24-hour clock, such as 2:00, 02：00 or 2."""
    if not (found := re.fullmatch(r"([01]?\d|2[0-3])(?:[:.]([0-5]\d)(?::00)?)?", folded(text), re.ASCII)):
        raise AssayError("invalid_time", msg("Give the time on the 24-hour clock, such as 02:00 or 14:30."))
    return time(int(found[1]), int(found[2] or 0))


def read_zone(timezone: str) -> str:
    """Read a time zone's name as it is typed."""
    known = {name.casefold(): name for name in available_timezones()} if timezone not in zones() else {}
    zone = timezone if timezone in zones() else known.get(timezone.strip().replace(" ", "_").casefold())
    if zone is None or zone in ("localtime", "Factory"):
        unknown = msg("“{name}” is not a time zone. Give a name such as Asia/Shanghai.", name=in_a_line(timezone))
        raise AssayError("invalid_timezone", suggesting(unknown, timezone[:100], zones()))
    return zone


def read_timetable(cron: str, timezone: str) -> Timetable:
    """Read an expression and a zone as they are typed."""
    zone = read_zone(timezone)
    fields = unicodedata.normalize("NFKC", cron[: LONGEST_CRON + 1]).split()
    found = Timetable(_SHORTHANDS.get(text := " ".join(fields), text), zone)
    try:
        usable = len(cron) <= LONGEST_CRON and found.cron.count(" ") == 4 and bool(found.times(1))
    except (CronSimError, ValueError):
        usable = False
    if not usable:
        wrong = msg(
            "“{text}” names no time. A cron expression has five fields: minute, hour, day, month and day of the week. "
            "“30 2 * * 1-5” is 02:30 from Monday to Friday.",
            text=in_a_line(cron),
        )
        raise AssayError("invalid_cron", wrong)
    return found
