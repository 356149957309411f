"""Moments, durations and schedules, as specs write them."""

import re
from datetime import UTC, datetime
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator

from keelhold.api.markers import Keywords

_DURATION = "^([0-9]{1,6}[dhms]){1,4}$"
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_SHORTHANDS = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}


def seconds_of(duration: str) -> int:
    total = sum(int(count) * _UNITS[unit] for count, unit in re.findall("([0-9]+)([dhms])", duration))
    if not (re.fullmatch(_DURATION, duration) and total):
        raise ValueError(f"{duration!r} is not a duration above zero: write it like 10m, 1h30m or 7d")
    return total


def second_of(moment: str) -> int:
    """Unix time. A fraction is dropped."""
    try:
        parsed = datetime.fromisoformat(moment.upper())
    except ValueError:
        parsed = None
    if parsed is None or parsed.tzinfo is None:
        raise ValueError(f"{moment!r} is not a time with a zone: write it like 2026-01-02T03:04:05Z")
    return int(parsed.timestamp())


def zone_of(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone: write it like Europe/Berlin") from None


def next_run(schedule: str, zone: str, after: float) -> int:
    """Raises ValueError for a schedule that is malformed or never comes."""
    expression = _SHORTHANDS.get(schedule.strip(), schedule)
    try:
        if len(expression.split()) != 5:  # A sixth would be taken for seconds.
            raise CronSimError("it does not have five fields")
        runs = CronSim(expression, datetime.fromtimestamp(after, UTC).astimezone(zone_of(zone)))
        # In an hour that the clocks repeat, its first answer can be the run that has just been.
        return next(int(run.timestamp()) for run in runs if run.timestamp() > after)
    except (CronSimError, StopIteration) as error:
        cause = str(error).lower() or "it never comes"
        raise ValueError(f"{schedule!r} is not a schedule ({cause}): write it like '0 3 * * *', for 03:00") from None


def _duration(text: str) -> str:
    seconds_of(text)
    return text


def _moment(text: str) -> str:
    second_of(text)
    return text


Duration = Annotated[str, AfterValidator(_duration), Keywords({"pattern": _DURATION, "maxLength": 28})]
Moment = Annotated[str, AfterValidator(_moment), Keywords({"format": "date-time"})]
