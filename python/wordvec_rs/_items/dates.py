"""Dates and times that are written as text. Each function takes an Arrow column without nulls."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SPELLING = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>.*?)"
    r"(?:(?:^|,? +|[T:])(?P<clock>\d\d?:\d\d(?::\d\d)?)(?:[.,](?P<f>\d+))? ?(?P<half>[ap]m)?"
    r" ?(?P<Z>[a-z]{1,5}|[+-]\d\d(?::?\d\d)?)?)?$"
)
_DATE_FORMATS = [
    *("%Y %m %d", "%d %m %Y", "%m %d %Y", "%Y %b %d"),
    *("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"),
]
_CODE_PATTERNS = {"%Y": r"\d{4}", "%f": r"\d+", "%Z": "[A-Za-z]+"}
_CODE_PATTERNS |= {f"%{code}": r" ?\d\d?" for code in "dmyHIMS"}
_ZONE_HOURS = {
    name: hours
    for hours, names in {
        **{-8: "PST", -7: "PDT MST", -6: "MDT CST", -5: "CDT EST", -4: "EDT"},
        **{0: "Z UTC GMT WET", 1: "BST WEST CET", 2: "CEST EET", 3: "EEST"},
    }.items()
    for name in names.split()
}
_ADVICE = 'pass one such as time_format="%d/%m/%Y %H:%M"'


def by_format(texts: Any, field: str, format: str) -> Any:
    """Timestamps, from the codes of `strptime`. Arrow's lacks %f and ignores %Z, so they are cut
    out and read apart."""
    import pyarrow as pa
    import pyarrow.compute as pc

    texts = rest = pc.ascii_trim_whitespace(texts)
    pieces, parts = re.split("(%[fZ])", format), {}
    if len(pieces) > 1:
        names = [piece[1] if at % 2 else f"rest{at}" for at, piece in enumerate(pieces)]
        groups = (f"(?P<{n}>{_pattern(piece)})" for n, piece in zip(names, pieces, strict=True))
        parts = _parts(texts, f"^{''.join(groups)}$")
        rest = pc.binary_join_element_wise(*map(parts.get, names[::2]), pa.scalar("", texts.type))
    times = pc.strptime(rest, "".join(pieces[::2]), "s", error_is_null=True)
    seconds = times.cast(pa.int64()).fill_null(-(2**63)).to_numpy()
    # Arrow takes 24 for a year of four digits.
    for row in np.flatnonzero(seconds < np.datetime64("0100", "s").astype(np.int64))[:1]:
        raise ValueError(
            f"{texts[row].as_py()!r:.60} in {field!r} does not fit time_format={format!r}"
            + "; a year of two digits is %y" * times[row].is_valid
        )
    return _timestamps(seconds, parts, field)


def by_spelling(texts: Any, field: str) -> Any:
    """Numbers, or timestamps in any spelling that has one reading."""
    import pyarrow as pa
    import pyarrow.compute as pc

    texts = pc.ascii_trim_whitespace(texts)
    iso = [pa.timestamp(unit, zone) for zone in (None, "UTC") for unit in ("us", "ns")]
    for kind in (pa.int64(), pa.float64(), *iso):
        with suppress(pa.ArrowInvalid):
            texts[:1].cast(kind)  # a cast goes through every row before it fails
            times = texts.cast(kind)
            if kind != pa.float64() or pc.all(pc.is_finite(times)).as_py():
                return times
    parts = _parts(texts, _SPELLING)
    clocks = pc.binary_join_element_wise(parts["clock"], parts["half"], pa.scalar("", texts.type))
    seconds = _each(parts["date"], _days, field) + _each(clocks, _clock_seconds, field)
    return _timestamps(seconds, parts, field)


def _pattern(format: str) -> str:
    pieces = re.split("(%.)", format)
    return "".join(
        _CODE_PATTERNS.get(piece, ".+?") if at % 2 else re.escape(piece)
        for at, piece in enumerate(pieces)
    )


def _parts(texts: Any, pattern: str) -> dict[str, Any]:
    """A column for each named group. A text that does not match has nulls."""
    import pyarrow.compute as pc

    found = pc.extract_regex(texts, pattern)
    return dict(zip((group.name for group in found.type), found.flatten(), strict=True))


def _timestamps(seconds: NDArray[np.int64], parts: dict[str, Any], field: str) -> Any:
    """Local seconds, with any fraction and zone among the parts, as microseconds in UTC."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if "Z" in parts:
        seconds = seconds - _each(parts["Z"], _offsets, field)
    ticks = seconds * 10**6
    if "f" in parts:
        digits = pc.utf8_slice_codeunits(pc.ascii_rpad(parts["f"], 6, "0"), 0, 6)
        ticks += digits.cast(pa.int64()).to_numpy()
    return pa.array(ticks, pa.timestamp("us"))


def _each(texts: Any, read: Callable[[list[str]], list[int]], field: str) -> NDArray[np.int64]:
    """Dates, clock times and zones are few, so Python reads each different one once."""
    encoded = texts.fill_null("?").dictionary_encode().combine_chunks()
    try:
        numbers = np.array(read(encoded.dictionary.to_pylist()), np.int64)
    except ValueError as error:
        raise ValueError(f"in {field!r}, {error}") from None
    return np.asarray(numbers[encoded.indices.to_numpy()])


def _days(dates: list[str]) -> list[int]:
    """The second at which each date starts, by the one format that fits them all."""
    if dates == [""]:
        return [0]
    readings, fitted = set(), 0
    for format in _DATE_FORMATS:
        days: list[int] = []
        with suppress(ValueError):
            for date in dates:
                day = datetime.strptime(re.sub(r"[-/., ]+", " ", date), format)
                days.append((day - datetime(1970, 1, 1)) // timedelta(seconds=1))
            readings.add(tuple(days))
        fitted = max(fitted, len(days))
    if len(readings) > 1:
        raise ValueError(f"{dates[0]!r} may start with the day or with the month; {_ADVICE}")
    if not readings:
        example = f"a date like {dates[0]!r:.60}" if fitted else "a date with a year of four digits"
        wrong = next((date for date in dates if not date.isdecimal()), dates[0])
        raise ValueError(
            f"{dates[fitted] if fitted else wrong!r:.60} is not {example}, and not all are "
            f"numbers; for another form, {_ADVICE}"
        )
    return list(readings.pop())


def _clock_seconds(clocks: list[str]) -> list[int]:
    def seconds(clock: str) -> int:
        hour, minute, second, *_ = [*map(int, re.findall(r"\d+", clock)), 0, 0, 0]
        half = clock.lower().lstrip("0123456789:")
        if hour > (12 if half else 24) or minute > 59 or second > 60:
            raise ValueError(f"{clock!r} is not a time of day")
        hour = hour % 12 + 12 * (half == "pm") if half else hour
        return 3600 * hour + 60 * minute + second

    return list(map(seconds, clocks))


def _offsets(zones: list[str]) -> list[int]:
    """Seconds ahead of UTC. A zone that all times share changes neither order nor pauses."""

    def offset(zone: str) -> int:
        if zone.startswith(("+", "-")):
            minutes = 60 * int(zone[1:3]) + int(zone[3:].lstrip(":") or 0)
            return 60 * minutes * int(f"{zone[0]}1")
        # Without its summer time beside it, CST may as well be China's.
        if zone.upper() not in _ZONE_HOURS or (zone == "CST" and "CDT" not in zones):
            fault = f"{zone!r} does not name one offset" if zone else "some times have no zone"
            raise ValueError(f"the time zones differ, and {fault}; write each as in +05:30")
        return 3600 * _ZONE_HOURS[zone.upper()]

    return [0] if len(zones) == 1 else list(map(offset, zones))
