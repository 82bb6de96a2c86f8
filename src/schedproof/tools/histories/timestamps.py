"""Points in time: dates in their many spellings, or numbers on any clock."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np

from schedproof.inputs import BadInput
from schedproof.tools.histories.cells import ColumnCells
from schedproof.tools.histories.durations import UNITS
from schedproof.tools.histories.history import Floats
from schedproof.tools.histories.numbers import Numbers
from schedproof.tools.histories.read_options import ReadOptions

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_TIME = re.compile(
    r"(?:^|[ t_-])(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?:\s?([ap])\.?m\.?)?"
    r"(?: ?((?:utc|gmt)?[-+]\d\d?(?::?\d\d)?)(?: [a-z]{3,4})?| ?([a-z]{1,5}))?(?= |$)"
)
_PLAIN = re.compile(r"20\d\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d", re.ASCII)
_THREE = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})\.?")
_OFFSET = re.compile(r"(?:utc|gmt)?([-+])(\d\d?):?(\d\d)?")
_NOT_A_TIME = "is not a time, such as 2024-01-31T08:00:00 or a number of seconds"
_UNIX_TIMES = (3e8, 1e10)
_SPREADSHEET_DAYS = (30_000, 60_000)
_SPREADSHEET_EPOCH = 25_569 * 86_400


def zone_named(name: str) -> tzinfo | None:
    if name.lower() in ("z", "utc", "gmt"):
        return UTC
    with suppress(ValueError, KeyError, OSError):
        if offset := _OFFSET.fullmatch(name.lower()):
            shift = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
            return timezone(shift if offset[1] == "+" else -shift)
        return ZoneInfo(name)
    return None


def chosen_zone(reading: ReadOptions) -> tzinfo | None:
    zone = zone_named(reading.timezone) if reading.timezone else None
    if reading.timezone and zone is None:
        message = f"there is no time zone '{reading.timezone}'. Give one like Europe/Oslo or UTC+2."
        raise BadInput(None, message)
    return zone


class Instants:
    """Reads all the time columns of a file, which share one clock and one order of dates."""

    def __init__(
        self, columns: Sequence[ColumnCells], numbers: Numbers, reading: ReadOptions
    ) -> None:
        self._columns = columns
        self._numbers = numbers
        self._reading = reading
        self._given = chosen_zone(reading)
        self._order = reading.date_order
        self._seen: dict[str, tuple[ColumnCells, str]] = {}
        self._first_zone: tzinfo | None = None
        self.repeated: set[str] = set()
        """Times that came twice, because the clocks went back."""
        self.times = {cells.field: self._read(cells) for cells in columns}
        self._refuse_mixed("zoned", "names its time zone", "local", "--timezone names the others'.")
        self._refuse_mixed("dated", "is a date", "counted", "Give all times on one clock.")

    @property
    def zone(self) -> tzinfo | None:
        """None where times count from the start of the log."""
        if "counted" in self._seen:
            return None
        return self._given or self._first_zone or UTC

    def _read(self, cells: ColumnCells) -> Floats:
        if (plain := self._all_plain(cells)) is not None:
            return plain
        unit = cells.unit or self._reading.time_unit
        bare: dict[str, float] = {}

        def parse(text: str) -> float:
            number = self._numbers.read(text)
            if number is None or (unit is None and re.fullmatch(r"(19|20)\d{12}", text)):
                return self._dated(cells, text)
            bare[text] = number
            return np.nan

        times = cells.convert(parse)
        if not bare:
            return times
        numbers = cells.spread(self._counted(cells, bare, unit))
        return np.where(np.isnan(numbers), times, numbers)

    def _all_plain(self, cells: ColumnCells) -> Floats | None:
        """Most logs have one spelling, and NumPy reads it in one go."""
        present = cells.present
        if self._given is not None or not present or not all(map(_PLAIN.fullmatch, present)):
            return None
        try:
            seconds = np.array(present, "datetime64[s]").astype(np.int64).tolist()
        except ValueError:
            return None
        for trait in ("dated", "local"):
            self._seen.setdefault(trait, (cells, present[0]))
        return cells.spread(dict(zip(present, seconds, strict=True)))

    def _counted(
        self, cells: ColumnCells, bare: dict[str, float], unit: str | None
    ) -> dict[str, float]:
        latest = max(bare, key=bare.__getitem__)
        low, high = _SPREADSHEET_DAYS
        days = all(low < value < high for value in bare.values())
        ask = f"Name its unit with --time-unit, or as --columns '{cells.field}={cells.heading}"
        if unit is None and days and cells.field == "submit" and any(v % 1 for v in bare.values()):
            raise cells.wrong(latest, f"could be seconds, or a spreadsheet's days. {ask}:d'.")
        scale = UNITS[unit or "s"]
        shift = _SPREADSHEET_EPOCH if days and scale == UNITS["d"] else 0
        last = bare[latest] * scale - shift
        if last >= _UNIX_TIMES[1]:
            raise cells.wrong(latest, f"is too large for its unit, {unit or 'seconds'}. {ask}:ms'.")
        unix = last >= _UNIX_TIMES[0]
        if last > 0:
            self._seen.setdefault("dated" if unix else "counted", (cells, latest))
        elif cells.field == "submit":
            self._seen.setdefault("counted", (cells, latest))
        # Logs write -1 for "never", and on a calendar also 0.
        zero_is_never = unix or "dated" in self._seen
        return {
            text: round(value * scale - shift, 3 if shift else 9)
            for text, value in bare.items()
            if value > 0 or (value == 0 and not zero_is_never)
        }

    def _dated(self, cells: ColumnCells, text: str) -> float:
        moment = self._moment(text)
        if moment.year <= 1 or moment.replace(tzinfo=None) == datetime(1970, 1, 1):
            return np.nan
        if not 1900 <= moment.year <= 2200:
            raise ValueError("is not between the years 1900 and 2200")
        self._seen.setdefault("dated", (cells, text))
        if moment.tzinfo is not None:
            self._seen.setdefault("zoned", (cells, text))
            self._first_zone = self._first_zone or moment.tzinfo
            return moment.timestamp()
        if self._given is None:
            self._seen.setdefault("local", (cells, text))
            return moment.replace(tzinfo=UTC).timestamp()
        moment = moment.replace(tzinfo=self._given)
        if moment.replace(fold=1).timestamp() > moment.timestamp():
            self.repeated.add(text)
        return moment.timestamp()

    def _moment(self, text: str) -> datetime:
        with suppress(ValueError):
            return datetime.fromisoformat(f"{text[:8]}T{text[8:]}" if text.isdigit() else text)
        date, time = _split(text)
        year, month, day = self._date(date)
        hour, minute, second, fraction, half, offset, name = time
        if half and not 1 <= int(hour) <= 12:
            raise ValueError(_NOT_A_TIME)
        hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
        micro = int(fraction[:6].ljust(6, "0"))
        try:
            moment = datetime(year, month, day, hours, int(minute), int(second or 0), micro)
        except (ValueError, OverflowError) as error:
            raise ValueError(f"is not a date: {error}") from None
        return moment.replace(tzinfo=self._zone_of(moment, offset or name))

    def _zone_of(self, moment: datetime, name: str) -> tzinfo | None:
        if not name:
            return None
        if name in ("z", "utc", "gmt") or _OFFSET.fullmatch(name):
            zone = zone_named(name)
            if zone is None:
                raise ValueError(_NOT_A_TIME)
            return zone
        for fold in (0, 1):
            local = moment.replace(tzinfo=self._given, fold=fold)
            if (local.tzname() or "").lower() == name:
                return timezone(local.utcoffset() or timedelta())
        raise ValueError(
            f"is in the time zone '{name.upper()}', and such names are not unique."
            " Name the place, as in --timezone America/Chicago."
        )

    def _date(self, date: str) -> tuple[int, int, int]:
        if three := _THREE.fullmatch(date):
            first, second, third = int(three[1]), int(three[3]), int(three[4])
            order = "ymd" if len(three[1]) == 4 else self._order or self._learn_order()
            parts = dict(zip(order, (first, second, third), strict=True))
            return _year(parts["y"]), parts["m"], parts["d"]
        words = re.findall(r"[a-z]+|\d+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", date))
        months = [_MONTHS.index(word[:3]) + 1 for word in words if word[:3] in _MONTHS]
        digits = [word for word in words if word.isdigit()]
        if len(words) != 3 or len(months) != 1 or len(digits) != 2:
            raise ValueError(_NOT_A_TIME)
        year, day = digits if len(digits[0]) == 4 else reversed(digits)
        return _year(int(year)), months[0], int(day)

    def _learn_order(self) -> str:
        """A day above 12 anywhere in the file settles it, and dots put the day first."""
        dates = (_split(text)[0] for cells in self._columns for text in cells.present)
        found = [three for date in dates if (three := _THREE.fullmatch(date)) and len(three[1]) < 4]
        if any(len(three[4]) < 4 and three[2] == "-" for three in found):
            raise ValueError("could start or end with the year. Give --date-order ymd, dmy or mdy.")
        day_first = any(int(three[1]) > 12 or three[2] == "." for three in found)
        month_first = any(int(three[3]) > 12 for three in found)
        if day_first and month_first:
            raise ValueError("is among dates with the day first and others with the month first")
        if not day_first and not month_first and any(int(t[1]) != int(t[3]) for t in found):
            raise ValueError(
                "could have the day or the month first, and no date in the file shows which."
                " Give --date-order dmy or --date-order mdy."
            )
        self._order = "dmy" if day_first else "mdy"
        return self._order

    def _refuse_mixed(self, one: str, trait: str, other: str, advice: str) -> None:
        if one in self._seen and other in self._seen:
            cells, text = self._seen[other]
            problem = f"cannot be compared with '{self._seen[one][1]}', which {trait}. {advice}"
            raise cells.wrong(text, problem)


def _split(text: str) -> tuple[str, tuple[str, ...]]:
    text = _WEEKDAY.sub("", " ".join(text.lower().split()))
    time = _TIME.search(text)
    if time is None:
        return text, ("0", "0", "", "", "", "", "")
    date = f"{text[: time.start()]} {text[time.end() :]}"
    return date.strip(" ,").removesuffix(" at"), time.groups("")


def _year(year: int) -> int:
    return year if year >= 100 else year + (2000 if year < 70 else 1900)
