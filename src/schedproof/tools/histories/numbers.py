"""Numbers, with either decimal mark and any grouping of thousands."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from schedproof.tools.histories.cells import ColumnCells, all_match
from schedproof.tools.histories.doubts import Floats

LARGEST = 2.0**63
_PLAIN = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_SPACING = re.compile(r"(?<=\d)[ '_\u2019\u00a0\u202f](?=\d{3}(?!\d))")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_SPELLED_WITH = {
    mark: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}([{other}]\d{{2,3}})*[{other}]\d{{3}})"
        rf"([{mark}]\d*)?([eE][-+]?\d{{1,3}})?"
    )
    for mark, other in (".,", ",.")
}


@dataclass(frozen=True)
class Numbers:
    mark: str | None
    """The decimal mark, or None if the file does not show it."""
    separator: str = ","

    @classmethod
    def learn(
        cls, columns: Iterable[ColumnCells], separator: str, decimal: str | None
    ) -> "Numbers":
        """One value that only one mark explains settles it for the whole file."""
        if decimal is not None:
            return cls({"point": ".", "comma": ","}[decimal], separator)
        shown: dict[str, tuple[ColumnCells, str]] = {}
        for cells in columns:
            for text in cells.present(r",|\.\d+\." if "." in shown else "[,.]"):
                if "," not in text and ("." not in text or ("." in shown and text.count(".") < 2)):
                    continue
                marks = [m for m, form in _SPELLED_WITH.items() if form.fullmatch(_bare(text))]
                if len(marks) == 1:
                    shown.setdefault(marks[0], (cells, text))
        if len(shown) == 2:
            cells, text = shown[","]
            problem = f"has a decimal comma, but '{shown['.'][1]}' has a decimal point. Use one."
            raise cells.wrong(text, problem)
        return cls(next(iter(shown), None), separator)

    def read(self, text: str) -> float | None:
        """None if `text` is no number. Raises ValueError if it could be two."""
        if not (text.isascii() and text.isdigit()):
            text = _bare(text)
            either = self.mark is None and _EITHER.fullmatch(text)
            if either and (either[1] == "," or self.separator == ";"):
                raise ValueError(
                    f"could be {text.replace(either[1], '')} or {text.replace(',', '.')}."
                    " Name the decimal mark with --decimal point or --decimal comma."
                )
            mark = self.mark or "."
            if not _SPELLED_WITH[mark].fullmatch(text):
                return None
            text = text.replace("," if mark == "." else ".", "").replace(",", ".")
            if not _PLAIN.fullmatch(text):
                return None
        value = float(text)
        if abs(value) >= LARGEST:
            raise ValueError("is too large")
        return value

    def quick(self, texts: list[str]) -> Floats | None:
        """What `read` gives, if all are plainly spelled."""
        has_point = self.mark == "." or (self.mark is None and self.separator != ";")
        pattern = r"-?\d{1,18}" + r"(?:\.\d{1,30})?" * has_point
        return np.array(texts, np.float64) if all_match(pattern, texts) else None

    def require(self, text: str) -> float:
        value = self.read(text)
        if value is None:
            raise ValueError("is not a number")
        return value


def _bare(text: str) -> str:
    return _SPACING.sub("", text).replace("\u2212", "-")
