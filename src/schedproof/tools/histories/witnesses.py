"""What the columns that hold no field say against those that do.

A witness never supplies a value. It only keeps one from being certain.
"""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from schedproof.tools.histories.cells import ColumnCells
from schedproof.tools.histories.choosing import Chosen
from schedproof.tools.histories.columns import candidates, words
from schedproof.tools.histories.doubts import Floats, Mask
from schedproof.tools.histories.durations import UNITS, span
from schedproof.tools.histories.needs import Needs, lists_resources
from schedproof.tools.histories.numbers import Numbers
from schedproof.tools.histories.read_options import ReadOptions
from schedproof.tools.histories.resources import GPUS, PARTS, amount_of, unlisted_in

_OF_GPUS = re.compile(
    r".*(gpu|[gt]res(?!s)|nvidia).*|accel.*|mig|cuda|n?cards?|n?devices?"
    r"|[ahbv][12]00|a[134]0|l40?s?|t4|p100|k80|mi\d{3}x?|rtx\d*"
)
_NOT_OF_THE_JOB = re.compile("cpus?|version|driver|quota|avail(able)?|cap(acity)?|free|idle")
_NO_COUNT = re.compile(
    "(?!gpus$)(gpu)?(time|mem(ory)?|v?ram|[kmg]i?b|bytes|util.*|usage|load|eff(iciency)?|percent"
    "|pct|milli|power|watts?|energy|temp(erature)?|t?flops|cost|price|type|model|name|spec|sku"
    "|clock|[mg]hz|sm|rate"
    f"|class|kind|product|arch|list|ids?|idx|index|indices|uuids?|{'|'.join(UNITS)})"
)
"""A heading with such a word near its end measures or names GPUs."""
_REQUEST = re.compile(r"""(?i)gpus?(-per-\w+)?["']?(:[\w.-]+)?([:=] ?|(?<=--gpus) )["']?[1-9]""")
_NONE = re.compile(r"(?i)cpu.*|no|false|\[\]|\{\}|[0:.,-]+ ?[a-z]*")


def question_needs(needs: Needs, chosen: Chosen, numbers: Numbers) -> None:
    """A need of 0 is certain only if no column shows a GPU, and another if none counts more."""
    need, is_zero = chosen.cells["need"], needs.most == 0
    asked = {at for at, heading in chosen.spare.items() if is_zero.any() or _counts_gpus(heading)}
    for cells in (*chosen.reread(asked), *(chosen.needs[1:] if is_zero.any() else ())):
        shown = _gpus_shown(cells, numbers)
        count = np.nan_to_num(shown, posinf=0)
        # A model's name may be that of the node, so it outweighs only a list that omits GPUs.
        more = np.where(is_zero & ((shown if lists_resources(need) else count) > 0), np.inf, 0)
        is_spare = cells.heading in chosen.spare.values()
        if is_spare and _counts_gpus(cells.heading) and (count > needs.most).any():
            # It is no part of the need, so it may come on top.
            more = np.fmax(more, count)
        needs.allow(
            needs.most + more,
            f"may have GPUs in '{cells.heading}' that '{need.heading}' lacks."
            " --columns need=COLUMN chooses",
        )


def _is_of_gpus(heading: str) -> bool:
    found = words(heading)
    return any(map(_OF_GPUS.fullmatch, found)) and not any(map(_NOT_OF_THE_JOB.fullmatch, found))


def _counts_gpus(heading: str) -> bool:
    return _is_of_gpus(heading) and not any(map(_NO_COUNT.fullmatch, words(heading)[-3:]))


def _gpus_shown(cells: ColumnCells, numbers: Numbers) -> Floats:
    """Infinite for a word, such as a model's name. Other text that shows GPUs counts as one."""
    if _is_of_gpus(cells.heading):
        return cells.convert(partial(_count, numbers), numbers.quick)

    def none_at_all(texts: list[str]) -> Floats | None:
        return None if "gpu" in "".join(texts).lower() else np.zeros(len(texts))

    return cells.convert(lambda text: bool(_REQUEST.search(text)), none_at_all)


def _count(numbers: Numbers, text: str) -> float:
    if _NONE.fullmatch(text) and "=" not in text:
        return 0
    try:
        if (number := numbers.read(text)) is not None:
            return number
        if re.fullmatch(r"[^\W\d][\w .|-]*", text):
            return np.inf
        count = amount_of(GPUS + PARTS, text) + unlisted_in(text)
    except ValueError:
        return 1
    return count if count < np.inf else 1


def times_elsewhere(chosen: Chosen) -> Iterator[tuple[Mask, str]]:
    """The rows that lack a start or an end which a column of a less usual name has, and why."""
    for field, others in chosen.lesser.items():
        if (is_blank := chosen.cells[field].missing()).any():
            for cells in chosen.reread(others):
                is_told = cells.convert(lambda text: bool(re.match(r"(?!-).*[1-9]", text))) == 1
                yield (
                    is_blank & is_told,
                    f"has no {field} in '{chosen.cells[field].heading}', but has one in"
                    f" '{cells.heading}'. --columns {field}=COLUMN chooses",
                )


def spans_elsewhere(
    chosen: Chosen, kind: str, numbers: Numbers, reading: ReadOptions
) -> Iterator[tuple[str, Floats]]:
    """The heading and the seconds of each spare column that may hold this `kind` of span."""
    table = chosen.table
    if kind in dict(reading.columns):
        return
    for column in candidates(table.headings, kind):
        if column.index in chosen.spare:
            (cells,) = chosen.reread({column.index})
            unit = table.units.get(column.index, column.unit)
            parse = partial(_seconds, numbers, unit or reading.time_unit, table.from_slurm)
            yield cells.heading, cells.convert(parse)


def _seconds(numbers: Numbers, unit: str | None, is_slurm: bool, text: str) -> float:
    """NaN for other text: a column that only sounds like a span must not have the file refused."""
    try:
        number = None if ":" in text else numbers.read(text)
        if number is None:
            # Of the two readings of `12:30`, hours and minutes is the longer.
            return span(text, "s" if is_slurm else unit or "min")
    except ValueError:
        return np.nan
    return number * UNITS[unit or "s"]
