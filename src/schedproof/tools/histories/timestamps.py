"""Points in time: dates in their many spellings, or numbers on any clock."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np

from schedproof.inputs import BadInput
from schedproof.tools.histories.cells import ColumnCells, all_match
from schedproof.tools.histories.doubts import Floats, Mask
from schedproof.tools.histories.durations import UNIT_NAMES, UNITS
from schedproof.tools.histories.numbers import Numbers
from schedproof.tools.histories.read_options import ReadOptions

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_TIME = re.compile(
    r"(?:^|[ t_-])(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?:\s?([ap])\.?m\.?)?"
    r"(?: ?((?:utc|gmt)?[-+]\d\d?(?::?\d\d)?)(?: [a-z]{3,4})?| ?([a-z]{1,5}))?(?= |$)"
)
_PLAIN = r"20\d\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{1,9})?"
_THREE = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})\.?")
_OFFSET = re.compile(r"(?:utc|gmt)?([-+])(\d\d?):?(\d\d)?")
_NOT_A_TIME = "is not a time, such as 2024-01-31T08:00:00 or a number of seconds"
_UNIX_TIMES = (3e8, 1e10)
_UNIX_MILLISECONDS = (1e12, 2.2e12)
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
        self, columns: Sequence[ColumnCells], numbers: Numbers, reading: ReadOptions, alone: bool
    ) -> None:
        """`alone` says that no length of time in the file could share an unnamed unit with them."""
        self._alone = alone
        self._columns = columns
        self._numbers = numbers
        self._reading = reading
        self._given = chosen_zone(reading)
        self._order = reading.date_order
        self._seen: dict[str, tuple[ColumnCells, str]] = {}
        self._first_zone: tzinfo | None = None
        self._repeated: set[str] = set()
        self.read_as: dict[str, str] = {}
        self.times = {cells.field: self._read(cells) for cells in columns}
        if any((each >= _UNIX_TIMES[0]).any() for each in self.times.values()):
            # A database prints the 0 that stands for "never" as 1970 in its own zone.
            for each in self.times.values():
                each[abs(each) <= UNITS["d"]] = np.nan
        self._refuse_mixed("zoned", "names its time zone", "local", "--timezone names the others'.")
        self._refuse_mixed("dated", "is a date", "counted", "Give all times on one clock.")

    @property
    def zone(self) -> tzinfo | None:
        """None where times count from the start of the log."""
        if "counted" in self._seen:
            return None
        return self._given or self._first_zone or UTC

    def repeated(self) -> Mask | None:
        """The rows with a time that came twice, because the clocks went back."""
        if not self._repeated:
            return None
        found = [cells.convert(self._repeated.__contains__) == 1 for cells in self._columns]
        return np.asarray(np.any(found, axis=0))

    def _read(self, cells: ColumnCells) -> Floats:
        unit = cells.unit or self._reading.time_unit
        bare: list[bool] = []

        def number(text: str) -> float:
            is_date = ":" in text or (unit is None and re.fullmatch(r"(19|20)\d{12}", text))
            found = None if is_date else self._numbers.read(text)
            return np.nan if found is None else found

        def numbers(texts: list[str]) -> Floats | None:
            found = self._numbers.quick(texts)
            return None if found is None or (unit is None and found.max() >= 1.9e13) else found

        def date(text: str) -> float:
            if math.isnan(number(text)):
                return self._dated(cells, text)
            bare[:] = [True]
            return np.nan

        def dates(texts: list[str]) -> Floats | None:
            if numbers(texts) is None:
                return self._plain_dates(cells, texts)
            bare[:] = [True]
            return np.full(len(texts), np.nan)

        times = cells.convert(date, dates)
        if not np.isnan(times).all():
            order = f", {self._order}" if self._order else ""
            zone = self._given and f" in {self._reading.timezone}"
            self.read_as[cells.field] = f"dates{order}{zone or ''}"
        if not bare:
            return times
        counted = self._counted(cells, cells.convert(number, numbers), unit)
        return np.where(np.isnan(counted), times, counted)

    def _plain_dates(self, cells: ColumnCells, texts: list[str]) -> Floats | None:
        """Most logs have one spelling and one offset from UTC, and NumPy reads those in one go."""
        first = re.fullmatch(rf"{_PLAIN}(Z|[-+]\d\d:?\d\d)?", texts[0])
        suffix = first and (first[1] or "")
        if suffix is None or not all_match(_PLAIN + re.escape(suffix), texts):
            return None
        try:
            local = np.array([t[: -len(suffix)] for t in texts] if suffix else texts, "M8[us]")
        except ValueError:
            return None
        seconds: Floats = local.astype(np.int64) / 1e6
        if self._given is not None and not suffix:
            days = np.unique(local.astype("M8[D]"))
            around = np.concatenate([days - 1, days, days + 2]).astype("M8[s]").tolist()
            if len(set(map(self._given.utcoffset, around))) > 1:
                return None
        return seconds + round(self._dated(cells, texts[0]) - float(seconds[0]))

    def _counted(self, cells: ColumnCells, bare: Floats, unit: str | None) -> Floats:
        latest = cells.text_at(int(np.nanargmax(bare)))
        least, most = np.nanmin(bare), np.nanmax(bare)
        days = _SPREADSHEET_DAYS[0] < least and most < _SPREADSHEET_DAYS[1]
        ask = f"Name its unit with --time-unit, or as --columns '{cells.field}={cells.heading}"
        if unit is None and days and cells.field == "submit" and (bare % 1 > 0).any():
            raise cells.wrong(latest, f"could be seconds, or a spreadsheet's days. {ask}:d'.")
        low, high = _UNIX_MILLISECONDS
        if unit is None and self._alone and low < bare[bare > 0].min(initial=high) <= most < high:
            unit = "ms"
        scale = UNITS[unit or "s"]
        shift = _SPREADSHEET_EPOCH if days and scale == UNITS["d"] else 0
        last = most * scale - shift
        if last >= _UNIX_TIMES[1]:
            raise cells.wrong(latest, f"is too large for its unit, {unit or 'seconds'}. {ask}:ms'.")
        unix = last >= _UNIX_TIMES[0]
        if last > 0:
            self._seen.setdefault("dated" if unix else "counted", (cells, latest))
        elif cells.field == "submit":
            self._seen.setdefault("counted", (cells, latest))
        since = " since 1900" if shift else " since 1970" * bool(unix)
        self.read_as.setdefault(cells.field, UNIT_NAMES[scale] + since)
        # Logs write -1 for "never", and on a calendar also 0.
        is_told = bare > 0 if unix or "dated" in self._seen else bare >= 0
        times = bare * scale - shift
        return np.where(is_told, np.round(times, 3) if shift else times, np.nan)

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
            self._repeated.add(text)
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
        dates = (_split(text)[0] for cells in self._columns for text in cells.present())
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
