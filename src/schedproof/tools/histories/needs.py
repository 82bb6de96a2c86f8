"""A job's GPUs: a number, Kubernetes' `500m`, or Slurm's lists of resources."""

import re

from schedproof.tools.histories.cells import ColumnCells
from schedproof.tools.histories.history import Floats
from schedproof.tools.histories.numbers import Numbers

_TRES = re.compile(r"(?:gres[/:])?gpu(:[^=]+)?=(\d{1,9})")
_GRES = re.compile(r"(?:gres[/:])?gpu(?::(?!\d+$)[^:=]+)?(?::(\d{1,9}))?")


def read_needs(cells: ColumnCells, numbers: Numbers) -> Floats:
    def parse(text: str) -> float:
        number = numbers.read(text)
        if number is not None:
            return number
        if thousandths := re.fullmatch(r"(\d{1,12})m", text):
            return int(thousandths[1]) / 1000
        if not re.match(r"gpu$|[a-z][\w/]*[=:]", text.lower()):
            raise ValueError("is not a number of GPUs")
        return _listed(text.lower())

    return cells.convert(parse)


def _listed(text: str) -> float:
    """Slurm lists `gres/gpu=2` and, for the same two, `gres/gpu:a100=2`."""
    typed = 0
    for item in re.sub(r"\([^()]*\)", "", text).split(","):
        if tres := _TRES.fullmatch(item.strip()):
            if not tres[1]:
                return int(tres[2])
            typed += int(tres[2])
        elif gres := _GRES.fullmatch(item.strip()):
            typed += int(gres[1] or 1)
        elif re.match(r"(gres[/:])?gpu[:=]", item.strip()):
            raise ValueError("does not give a whole number of GPUs")
    return typed
