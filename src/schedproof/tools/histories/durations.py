"""Lengths of time: `90`, `1-02:03:04`, `1h30m`, `PT90S`, `2 days 01:00:00`."""

import re

import numpy as np

from schedproof.tools.histories.cells import ColumnCells, all_match
from schedproof.tools.histories.doubts import Floats
from schedproof.tools.histories.numbers import Numbers

_NAMES = {
    1e-9: "ns nanos nanosecond nanoseconds",
    1e-6: "us \u00b5s usec micros microsecond microseconds",
    1e-3: "ms msec millis millisecond milliseconds",
    1.0: "s sec secs second seconds",
    60.0: "m min mins minute minutes",
    3600.0: "h hr hrs hour hours",
    86400.0: "d day days",
    604800.0: "w week weeks",
}
UNIT_NAMES = {seconds: names.split()[-1] for seconds, names in _NAMES.items()}
UNITS = {name: seconds for seconds, names in _NAMES.items() for name in names.split()}
_CLOCK = re.compile(r"(?:(\d+)(?:-| days?,? ))?(\d+):(\d\d?)(?::(\d\d?))?([.,]\d+)?")
_PLACES = (86_400_000, 8_640_000, 864_000, 86_400, 0, 36_000, 3600, 0, 600, 60, 0, 10, 1)
"""Seconds for each character of DDDD-HH:MM:SS."""
_PART = re.compile(r"(\d+(?:\.\d+)?) ?([a-z\u00b5]+),? ?")


def read_spans(cells: ColumnCells, numbers: Numbers, unit: str, slurm: bool) -> Floats:
    """Seconds. `unit` is that of a bare number; logs write a negative one for unknown."""
    scale = UNITS[unit]

    def parse(text: str) -> float:
        number = None if ":" in text else numbers.read(text)
        if number is not None:
            return number * scale
        return span(text, "s" if slurm else cells.unit)

    def quick(texts: list[str]) -> Floats | None:
        if all_match(r"(?:\d{1,4}-)?\d\d:\d\d:\d\d", texts):
            padded = "".join([text.rjust(13, "0") for text in texts]).encode()
            digits = np.frombuffer(padded, np.uint8).reshape(-1, 13) - float(ord("0"))
            return np.asarray((digits * _PLACES).sum(axis=1))
        found = numbers.quick(texts)
        return None if found is None else found * scale

    spans = cells.convert(parse, quick)
    return np.where(spans < 0, np.nan, spans)


def span(text: str, last: str | None = None) -> float:
    """A length that carries its units. In `12:30`, the last part counts the unit `last`."""
    text = text.lower()
    if clock := _CLOCK.fullmatch(text):
        days, first, second, third, fraction = clock.groups()
        parts = [int(first), int(second), int(third or 0)]
        if third is None and days is None:
            if UNITS.get(last or "") not in (1, 60) and fraction is None:
                raise ValueError(
                    "could be hours and minutes, or minutes and seconds."
                    " Name the unit of its last part, as in --columns duration=COLUMN:s"
                )
            if fraction or UNITS[last or "s"] == 1:
                parts = [0, *parts[:2]]
        whole = int(days or 0) * 86400 + parts[0] * 3600 + parts[1] * 60 + parts[2]
        return whole + float((fraction or "0").replace(",", "."))
    if days_hours := re.fullmatch(r"(\d+)-(\d\d?)", text):
        return int(days_hours[1]) * 86400.0 + int(days_hours[2]) * 3600
    if iso := re.fullmatch(r"p(\d+[wd])?(?:t([\d.hms]+))?", text):
        text = "".join(iso.groups(""))
    found = _PART.findall(text)
    if not found or _PART.sub("", text) or any(name not in UNITS for _, name in found):
        raise ValueError("is not a length of time, such as 90, 1h30m or 1-02:03:04")
    return sum(float(amount) * UNITS[name] for amount, name in found)
