"""A job's GPUs, from the columns that count them for the job, or for each node or worker."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from schedproof.inputs import BadInput
from schedproof.tools.histories.cells import ColumnCells
from schedproof.tools.histories.columns import plain
from schedproof.tools.histories.doubts import Floats, Mask
from schedproof.tools.histories.numbers import Numbers
from schedproof.tools.histories.read_options import ReadOptions
from schedproof.tools.histories.resources import PARTS, amount_of, gpus_in, unlisted_in

_NONE = frozenset(
    {"", "-", "--", "\\n", "n/a", "na", "<na>", "nan", "nil", "none", "null", "(null)", "#n/a"}
)
"""The spellings of nothing that may mean no GPU. `Unknown` does not."""
_EMPTY_IS_NONE = re.compile("gres|tresper|^plangpu$")
_PER_NODE = re.compile("^gres$|pernode")
_PER_WORKER = re.compile("per(worker|pod|replica|instance)$|^plangpu$")
_PERHAPS_PER_NODE = ("reqgres", "gresreq")
_TWO_DEVICES = re.compile(r"\d,[1-9]")
"""A number with a decimal comma, or what CUDA_VISIBLE_DEVICES held."""
_OUTCOME = re.compile("alloc|assigned|used")


@dataclass
class Needs:
    """Each array has a value for each row."""

    share: Floats
    most: Floats
    """Above `share` where a count may be for each node or worker, or another column has more."""
    parts: Mask
    """Only parts of `share` GPUs were held."""
    is_asked: Mask
    """A column gives the job's request, and not only what it got."""
    read_as: str = ""
    doubt: str = ""
    """Why `most` is larger."""
    used: tuple[str, ...] = ()
    """The fields that it was multiplied by."""

    def allow(self, most: Floats, why: str) -> None:
        """Raises `most` to this."""
        if (is_more := most > self.most).any():
            self.most = np.where(is_more, most, self.most)
            self.doubt = "; or it ".join(filter(None, [self.doubt, why]))


def is_need(cells: ColumnCells) -> bool:
    """A column called `gpu` may as well hold the model."""
    return bool(re.match(r"[-+.\d]|gpu$|.*[=:]", next(cells.present(), "0").lower()))


def is_allocation(cells: ColumnCells) -> bool:
    return bool(re.search("alloc|assigned", plain(cells.heading)))


def lists_resources(cells: ColumnCells) -> bool:
    return bool(re.search("[gt]res|resource", plain(cells.heading)))


@dataclass(frozen=True)
class NeedReader:
    others: dict[str, ColumnCells]
    """The columns for `milli`, `nodes` and `workers` are among them."""
    rivals: list[ColumnCells]
    """Other columns for those fields."""
    numbers: Numbers
    reading: ReadOptions

    def read(self, columns: list[ColumnCells]) -> Needs:
        """`columns` are those that could tell the need, the best first."""
        for name in self.reading.gpu_tres:
            if not any(map(partial(_lists, name), columns)):
                message = f"--gpu-tres: no job has any '{name}' in '{columns[0].heading}'"
                raise BadInput(columns[0].path, message)
        needs = self._of(columns[0], columns)
        if is_allocation(columns[0]):
            return self._or_as_asked(needs, columns)
        if "tres" in plain(columns[0].heading):
            needs = self._or_as_asked(needs, columns)
        for cells in columns[1:]:
            rival = self._of(cells, columns, is_rival=True)
            needs.is_asked |= rival.is_asked
            needs.allow(
                rival.share,
                f"has more GPUs in '{cells.heading}' than in '{columns[0].heading}', which is"
                " used. --columns need=COLUMN chooses",
            )
        return needs

    def _or_as_asked(self, needs: Needs, columns: list[ColumnCells]) -> Needs:
        """A job that never started was allocated nothing, but it asked for something."""
        is_open = np.isnan(needs.share)
        is_blank = columns[0].missing() if columns[1:] else is_open
        is_open = is_open & ~is_blank
        for cells in columns[1:]:
            lacks = ~(needs.share > 0)
            if not lacks.any():
                break
            other = self._of(cells, columns)
            needs.is_asked |= other.is_asked
            if (unsaid := is_blank & np.isnan(other.share)).any():
                is_open |= unsaid & ~cells.missing()
            taken = lacks & ((other.share > 0) | np.isnan(needs.share))
            for name in ("share", "parts"):
                setattr(needs, name, np.where(taken, getattr(other, name), getattr(needs, name)))
            needs.most = np.where(taken, np.fmax(needs.most, other.share), needs.most)
            needs.allow(np.where(lacks, other.most, 0), other.doubt)
            if (other.share[taken] > 0).any():
                otherwise = f"else {cells.heading} {other.read_as}".strip()
                needs.read_as = ", ".join(filter(None, [needs.read_as, otherwise]))
                needs.used += other.used
        # A request of an unknown number is not undone by another column that has none.
        needs.share = np.where(is_open & (needs.share == 0), np.nan, needs.share)
        return needs

    def _of(self, cells: ColumnCells, columns: list[ColumnCells], is_rival: bool = False) -> Needs:
        """A rival may hold something else, so no cell of it is a reason to refuse the file."""
        name, unlisted = plain(cells.heading), dict[str, float]()
        parse = partial(self._gpus, cells, unlisted)
        share = cells.convert(_or_nan(parse) if is_rival else parse, self.numbers.quick)
        read_as = ""
        if _EMPTY_IS_NONE.search(name):
            share = np.where(cells.among(_NONE), 0, share)
        if name == "plangpu":
            share, read_as = share / 100, "percent"
        elif self.numbers.mark == "," and self.reading.decimal is None:
            pairs = islice(filter(_TWO_DEVICES.fullmatch, cells.present(",")), 1)
            read_as = "".join(f"'{p}' as {p.replace(',', '.')}, not as two devices" for p in pairs)
        if "milli" in self.others:
            milli = self.others["milli"].convert(self.numbers.require)
            share = np.where(milli > 0, np.where(share == 0, np.nan, share) * milli / 1000, share)
        parts = np.zeros(len(share), np.bool_)
        if any(cells.present(f"(?i){'|'.join(PARTS)}")):
            shards = np.where(cells.missing(), 0, cells.convert(_or_nan(partial(amount_of, PARTS))))
            if self.reading.shards_per_gpu:
                share = share + shards / self.reading.shards_per_gpu
            else:
                # Slurm takes a job's shards on a node from one GPU.
                parts = shards > 0
                nodes = 1 if _PER_NODE.search(name) else self._nodes(columns)
                share = share + np.minimum(shards, np.nan_to_num(nodes, nan=np.inf))
        # Requests that never have a GPU may come from a site that does not record them.
        has_gpus = bool((share > 0).any()) or any(cells.present("gpu"))
        has_requests = has_gpus and not _OUTCOME.search(name)
        needs = Needs(share, share, parts, ~np.isnan(share) & has_requests, read_as)
        if unlisted:
            needs.allow(
                share + cells.convert(lambda text: unlisted.get(text, 0)),
                f"lists a resource that may be GPUs, as '{next(iter(unlisted))[:80]}' does."
                " --gpu-tres names all that are, as in --gpu-tres gpu,a100",
            )
        return self._multiplied(needs, cells, columns)

    def _multiplied(self, needs: Needs, cells: ColumnCells, columns: list[ColumnCells]) -> Needs:
        """A count may be for the job, or for each of its nodes or workers."""
        name, given = plain(cells.heading), dict(self.reading.columns)
        is_listed = bool(re.search("[gt]res", name))
        by_node = _PER_NODE.search(name) or name in _PERHAPS_PER_NODE or given.get("nodes")
        field = "nodes" if by_node and name not in ("alloctres", "reqtres") else "workers"
        if field == "workers" and not is_listed and self._may_be_by_node(name, needs.share):
            field = "nodes"
        if given.get(field) == "" or (field == "workers" and is_listed):
            return needs
        surely: Mask | bool = bool(
            given.get(field) or (_PER_NODE if field == "nodes" else _PER_WORKER).search(name)
        )
        column, share = self.others.get(field), needs.share
        if field == "nodes":
            times = self._nodes(columns)
        elif column or surely:
            times = self._count(column) if column else np.full(len(share), np.nan)
        else:
            return needs
        if any(cells.present("PER_")):
            surely = cells.convert(lambda text: "PER_NODE:" in text) == 1
            times = np.where(surely, times, 1)
        several = (times > 1) & (share > 0)
        # A count for the whole job would divide among its nodes or workers.
        is_uneven = 2 * (share[several] % times[several] > 0).sum() > several.sum()
        if is_uneven and (is_listed or field == "workers"):
            surely = True
        most = needs.most * np.where(needs.most > 0, np.where(times > 0, times, np.inf), 1)
        factor, heading = (
            np.where(surely & several, times, 1),
            column.heading if column else "COLUMN",
        )
        needs.share, needs.most = share * factor, needs.most * factor
        if np.any(surely & several):
            needs.read_as = f"{needs.read_as} times {heading if column else field}".strip()
        needs.used = (field,)
        needs.allow(
            most,
            f"has a count of GPUs that may be for each of its {field}, and is taken as the total."
            f" --columns {field}={heading} multiplies it, and --columns {field}= does not",
        )
        return needs

    def _may_be_by_node(self, name: str, share: Floats) -> bool:
        """A plain count is a total, unless it is a pod's or often leaves nodes without a GPU."""
        if "nodes" not in self.others or "workers" in self.others:
            return False
        if name.endswith("comgpu"):
            return True
        nodes = self._count(self.others["nodes"])
        several = (nodes > 1) & (share > 0)
        return bool(10 * (share[several] < nodes[several]).sum() > several.sum())

    def _nodes(self, columns: list[ColumnCells]) -> Floats:
        """NaN where the file does not say."""
        column = self.others.get("nodes")
        nodes = self._count(column) if column else np.full(len(columns[0].lines), np.nan)
        for cells in columns:
            if any(cells.present("node=")):
                nodes = np.where(nodes > 0, nodes, cells.convert(_or_nan(_nodes_in)))
        return np.where(nodes > 0, nodes, np.nan)

    def _count(self, cells: ColumnCells) -> Floats:
        """NaN where two columns disagree. One may have a 0 for a job that has not started."""
        rivals = (each for each in self.rivals if each.field == cells.field)
        counts = np.array(
            [each.convert(_or_nan(self.numbers.require)) for each in (cells, *rivals)]
        )
        most = np.fmax.reduce(counts)
        return np.where(((counts > 0) & (counts < most)).any(axis=0), np.nan, most)

    def _gpus(self, cells: ColumnCells, unlisted: dict[str, float], text: str) -> float:
        """`unlisted` gets the lists that may have more."""
        if (number := self.numbers.read(text)) is not None:
            return number
        if thousandths := re.fullmatch(r"(\d{1,12})m", text):
            return int(thousandths[1]) / 1000
        count = gpus_in(text, self.reading.gpu_tres, is_allocation(cells))
        if not self.reading.gpu_tres and (more := unlisted_in(text)):
            if not lists_resources(cells):
                raise ValueError(
                    "may count GPUs under another name. Write gpu:a100:2, or give the name, as in"
                    " --gpu-tres nvidia.com/gpu"
                )
            unlisted[text] = more
        return count


def _lists(name: str, cells: ColumnCells) -> bool:
    return bool((cells.convert(_or_nan(partial(amount_of, (name,)))) > 0).any())


def _nodes_in(text: str) -> float:
    return amount_of(("node",), text)


def _or_nan(parse: Callable[[str], float]) -> Callable[[str], float]:
    def lenient(text: str) -> float:
        try:
            return parse(text)
        except ValueError:
            return np.nan

    return lenient
