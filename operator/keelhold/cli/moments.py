"""Reads a time as people write it. Where it could mean two, it refuses."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from dateutil import parser, tz

from keelhold.api.times import zone_of

_EXAMPLES = "write it like '10m ago', '14:30 UTC' or '2026-01-02 03:04:05 +01:00'"
_UNIT = "d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?"
_PART = re.compile(rf"(?<![0-9])([0-9]{{1,4}}) *({_UNIT})(?![a-z])", re.IGNORECASE)
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_ZONED = re.compile(
    r"(?P<rest>.*?[0-9]:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?(?: ?[ap]m)?|.*?[0-9] ?[ap]m) *"
    r"(?:(?P<utc>Z|UTC|GMT)|(?:UTC|GMT)?(?P<sign>[-+])(?P<hours>[0-9]{1,2}):?(?P<minutes>[0-5][0-9])?(?: [A-Z]{3,4})?"
    r"|(?P<name>[A-Z]+(?:/[-+\w]+)+)|(?P<local>local))(?P<year> [0-9]{4})?",
    re.IGNORECASE,
)
_CLOCK = re.compile("[0-9:.]+ ?(?:[ap]m)?", re.IGNORECASE)
_YEARS = range(1971, 9000)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def moment_of(typed: str, now: datetime) -> datetime:
    """In UTC. Raises ValueError, in words that follow the typed text."""
    text = " ".join(typed.split())
    if re.fullmatch("@?[0-9]{10}", text):
        moment = datetime.fromtimestamp(int(text.lstrip("@")), UTC)
    elif text.lower().endswith("ago") and not _PART.sub("", text[:-3]).replace("and", "").strip(" ,") and text[:-3]:
        moment = now - timedelta(seconds=sum(int(n) * _SECONDS[unit[0].lower()] for n, unit in _PART.findall(text)))
    elif found := _ZONED.fullmatch(text):
        moment = _on_the_clock(found["rest"] + (found["year"] or ""), _zone(found), now)
    elif re.search("[0-9]:[0-9]|[0-9] ?[ap]m", text, re.IGNORECASE):
        raise ValueError(
            "is ambiguous, as it has no zone that we can be sure of: end it with UTC, +01:00, Europe/Berlin or local"
        )
    else:
        raise ValueError(f"is not a time: {_EXAMPLES}")
    if moment > now:
        raise ValueError(
            f"is in the future ({moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC): check its day and its zone"
        )
    return moment.astimezone(UTC).replace(microsecond=0)


def _zone(found: re.Match[str]) -> tzinfo:
    if found["sign"]:
        offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
        if offset > timedelta(hours=14):
            raise ValueError("has an offset that no place has")
        return timezone(-offset if found["sign"] == "-" else offset)
    try:
        return zone_of(found["name"]) if found["name"] else tz.tzlocal() if found["local"] else UTC
    except ValueError:
        raise ValueError("has an unknown zone: write it like Europe/Berlin") from None


def _on_the_clock(text: str, zone: tzinfo, now: datetime) -> datetime:
    day = now.astimezone(zone).replace(hour=0, minute=0, second=0, microsecond=0, tzinfo=None)
    word, _, rest = text.partition(" ")
    # A weekday alone means the last one, and the parser would take the next.
    weekdays = {name[:length]: (day.weekday() - n) % 7 for n, name in enumerate(_WEEKDAYS) for length in (3, 9)}
    days_back = {"today": 0, "yesterday": 1} | (weekdays if _CLOCK.fullmatch(rest) else {})
    if word.lower() in days_back:
        text, day = rest, day - timedelta(days=days_back[word.lower()])
    is_iso = re.match("[0-9]{4}", text) is not None
    orders = [(False, True)] if is_iso else [(False, False), (True, False), (False, True)]
    try:
        readings = {parser.parse(text, default=day, dayfirst=first, yearfirst=year) for first, year in orders}
    except (ValueError, OverflowError):
        raise ValueError(f"is not a time: {_EXAMPLES}") from None
    if any(reading.tzinfo for reading in readings):
        raise ValueError("has two zones: give one")
    if len(readings) > 1:
        raise ValueError(
            f"is ambiguous: write {' or '.join(sorted(f'{each:%Y-%m-%d}' for each in readings))} for the day"
        )
    moment = readings.pop().replace(tzinfo=zone)
    if moment.year not in _YEARS:
        raise ValueError("is far from any backup: check its year")
    if not tz.datetime_exists(moment) or tz.datetime_ambiguous(moment):
        raise ValueError("is ambiguous, as the clocks changed then: give an offset like +01:00 in place of the zone")
    return moment
