"""A job's GPUs: a number, Kubernetes' `500m`, or Slurm's lists of resources."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from schedproof.inputs import BadInput
from schedproof.tools.histories.cells import ColumnCells
from schedproof.tools.histories.columns import plain
from schedproof.tools.histories.doubts import Floats, Mask
from schedproof.tools.histories.numbers import Numbers
from schedproof.tools.histories.read_options import ReadOptions

_GPU = "gpu|7696487"
"""Old versions of Slurm print the number that they make of the name."""
_PARTS = "shard|mps"
_FOR_EACH = r"(?:per_(?:job|node):)?(?:gres[/:])?"
_OTHER_TRES = re.compile(r"(gres|license|bb|fs|ic)/[^=;\s]+=[^=;\s]+")
_NO_GPU = re.compile(r"(cpus?|mem|memory|nodes?|billing|energy|vmem|pages)=[\w.]+")
_HINTS = re.compile(rf"(?!{_FOR_EACH}(?:{_GPU}|{_PARTS})(?:[:=]|$))[^:=]*gpu(?!.*[:=] ?0+[a-z]?$)")
_CUT_SHORT = re.compile(r"[=:].*(\+|\.\.\.|\u2026)$")
_TOTAL = re.compile(r"(^|,)gres/gpu=\d+,")
_EMPTY_IS_NONE = re.compile("gres|tresper")
_PER_NODE = re.compile("^gres$|pernode$")
_PER_WORKER = re.compile("per(worker|pod|replica|instance)$|^plangpu$")
_PERHAPS_PER_NODE = ("reqgres", "gresreq")


@dataclass
class Needs:
    """Each array has a value for each row."""

    share: Floats
    most: Floats
    """Above `share` where a count may be for each node or worker, or another column has more."""
    parts: Mask
    """Only parts of `share` GPUs were held."""
    read_as: str = ""
    doubt: str = ""
    """Why `most` is larger."""
    used: tuple[str, ...] = ()
    """The fields that it was multiplied by."""


def is_need(cells: ColumnCells) -> bool:
    """A column called `gpu` may as well hold the model."""
    return bool(re.match(r"[-+.\d]|gpu$|.*[=:]", next(cells.present(), "0").lower()))


def is_allocation(cells: ColumnCells) -> bool:
    return bool(re.search("alloc|assigned", plain(cells.heading)))


@dataclass(frozen=True)
class NeedReader:
    others: dict[str, ColumnCells]
    """The columns for `milli`, `nodes` and `workers` are among them."""
    numbers: Numbers
    reading: ReadOptions

    def read(self, columns: list[ColumnCells]) -> Needs:
        """`columns` are those that could tell the need, the best first."""
        for name in self.reading.gpu_tres:
            counts = (cells.convert(partial(_listed, _pattern_of(name))) for cells in columns)
            if not any((each > 0).any() for each in counts):
                message = f"--gpu-tres: no job has any '{name}' in '{columns[0].heading}'"
                raise BadInput(columns[0].path, message)
        needs = self._of(columns[0], columns)
        if is_allocation(columns[0]):
            return self._or_as_asked(needs, columns)
        rivals = columns[1:]
        if "tres" in plain(columns[0].heading):
            needs, rivals = self._or_as_asked(needs, columns), list(filter(is_allocation, rivals))
        for cells in rivals:
            # A column that turns out to hold something else is no rival.
            with suppress(BadInput):
                other = self._of(cells, columns).share
                if (other > needs.most).any():
                    needs.most = np.where(other > needs.most, other, needs.most)
                    needs.doubt = (
                        f"has more GPUs in '{cells.heading}' than in '{columns[0].heading}', which"
                        " is used. --columns need=COLUMN chooses"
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
            if (unsaid := is_blank & np.isnan(other.share)).any():
                is_open |= unsaid & ~cells.missing()
            taken = lacks & ((other.share > 0) | np.isnan(needs.share))
            for name in ("share", "most", "parts"):
                setattr(needs, name, np.where(taken, getattr(other, name), getattr(needs, name)))
            if (other.share[taken] > 0).any():
                otherwise = f"else {cells.heading} {other.read_as}".strip()
                needs.read_as = ", ".join(filter(None, [needs.read_as, otherwise]))
                needs.doubt, needs.used = needs.doubt or other.doubt, needs.used + other.used
        # A request of an unknown number is not undone by another column that has none.
        needs.share = np.where(is_open & (needs.share == 0), np.nan, needs.share)
        return needs

    def _of(self, cells: ColumnCells, columns: list[ColumnCells]) -> Needs:
        name = plain(cells.heading)
        lists_resources = bool(re.search("[gt]res|resource", name))
        parse = partial(self._gpus, lists_resources=lists_resources, is_given=is_allocation(cells))
        share, read_as = cells.convert(parse, self.numbers.quick), ""
        if _EMPTY_IS_NONE.search(name):
            share = np.where(cells.missing(), 0, share)
        if name == "plangpu":
            share, read_as = np.nan_to_num(share) / 100, "percent"
        if "milli" in self.others:
            milli = self.others["milli"].convert(self.numbers.require)
            share = np.where(milli > 0, np.where(share == 0, np.nan, share) * milli / 1000, share)
        parts = np.zeros(len(share), np.bool_)
        if any(cells.present(f"(?i){_PARTS}")):
            shards = np.nan_to_num(cells.convert(partial(_listed, _PARTS)))
            if self.reading.shards_per_gpu:
                share = share + shards / self.reading.shards_per_gpu
            else:
                # Slurm takes a job's shards on a node from one GPU.
                parts = shards > 0
                nodes = 1 if _PER_NODE.search(name) else self._nodes(columns)
                share = share + np.fmin(shards, nodes)
        return self._multiplied(Needs(share, share, parts, read_as), cells, columns)

    def _multiplied(self, needs: Needs, cells: ColumnCells, columns: list[ColumnCells]) -> Needs:
        """A count may be for the job, or for each of its nodes or workers."""
        name, given = plain(cells.heading), dict(self.reading.columns)
        is_listed = bool(re.search("[gt]res", name))
        by_node = _PER_NODE.search(name) or name in _PERHAPS_PER_NODE or given.get("nodes")
        field = "nodes" if by_node and name not in ("alloctres", "reqtres") else "workers"
        if field == "workers" and not is_listed and self._lacks_gpus_for_its_nodes(needs.share):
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
        needs.most = share * np.where(share > 0, np.where(times > 0, times, np.inf), 1)
        needs.share = np.where(surely & several, needs.most, share)
        heading = column.heading if column else "COLUMN"
        if np.any(surely & several):
            needs.read_as = f"{needs.read_as} times {heading if column else field}".strip()
        needs.used = (field,)
        needs.doubt = (
            f"has a count of GPUs that may be for each of its {field}, and is taken as the total."
            f" --columns {field}={heading} multiplies it, and --columns {field}= does not"
        )
        return needs

    def _lacks_gpus_for_its_nodes(self, share: Floats) -> bool:
        """A plain count is a total, unless that would often leave a job's nodes without a GPU."""
        if "nodes" not in self.others or "workers" in self.others:
            return False
        nodes = self._count(self.others["nodes"])
        several = (nodes > 1) & (share > 0)
        return bool(10 * (share[several] < nodes[several]).sum() > several.sum())

    def _nodes(self, columns: list[ColumnCells]) -> Floats:
        """NaN where the file does not say."""
        column = self.others.get("nodes")
        nodes = self._count(column) if column else np.full(len(columns[0].lines), np.nan)
        for cells in columns:
            if any(cells.present("node=")):
                nodes = np.where(nodes > 0, nodes, cells.convert(partial(_listed, "node")))
        return np.where(nodes > 0, nodes, np.nan)

    def _count(self, cells: ColumnCells) -> Floats:
        def parse(text: str) -> float:
            found = self.numbers.read(text)
            return np.nan if found is None else found

        return cells.convert(parse)

    def _gpus(self, text: str, lists_resources: bool, is_given: bool) -> float:
        number = self.numbers.read(text)
        if number is not None:
            return number
        if thousandths := re.fullmatch(r"(\d{1,12})m", text):
            return int(thousandths[1]) / 1000
        # Only the total of all types can be whole in a list that a column's width has cut short.
        if _CUT_SHORT.search(text) and (self.reading.gpu_tres or not _TOTAL.search(text)):
            return np.nan
        if names := self.reading.gpu_tres:
            count = sum(_listed(_pattern_of(name), text) for name in names)
            has_types = any(_pattern_of(name).startswith("gpu:") for name in names)
            # A request that names no type may be met by one of those that are counted.
            is_open = has_types and not (count or is_given) and _takes_any_type(text)
            return np.nan if is_open else count
        if re.match(r"\d+=", text):
            raise ValueError(
                "lists resources by their numbers. Find the GPUs' with sacctmgr show tres, and"
                " give it as in --gpu-tres 1001"
            )
        if not re.match(rf"({_GPU}|{_PARTS})(:|$)|[a-z][\w/]*[=:]", text.lower()):
            raise ValueError("is not a number of GPUs")
        if re.search(r"per_(task|socket):(gres[/:])?gpu", text.lower()):
            return np.nan
        _refuse_other_spellings(text, lists_resources)
        # A resource such as `gpumem` or `gpu_a100` comes with a GPU, but does not say how many.
        return _listed(_GPU, text) or (np.nan if any(map(_HINTS.match, _items(text))) else 0)


def _pattern_of(tres: str) -> str:
    return re.escape(re.sub("^gres[/:]", "", tres.lower()))


def _takes_any_type(text: str) -> bool:
    typed = (re.match(rf"{_FOR_EACH}gpu:(?! ?\d+$)", item) for item in _items(text))
    return _listed(_GPU, text) > 0 and not any(typed)


def _refuse_other_spellings(text: str, lists_resources: bool) -> None:
    """An item that is not understood must not pass for some other resource than a GPU."""
    for item in _items(text):
        if re.match(f"{_FOR_EACH}({_GPU}|{_PARTS})([:=]|$)", item) or _OTHER_TRES.fullmatch(item):
            continue
        if re.search("gpus?([:=]|$)", item):
            raise ValueError(
                "names GPUs in a way that is not understood. Write gres/gpu=2 between commas, or"
                " give their name, as in --gpu-tres nvidia.com/gpu"
            )
        is_count = re.fullmatch(r"[^:=]+: ?\d+", item) or not _listed(_GPU, text)
        if not lists_resources and is_count and item and not _NO_GPU.fullmatch(item):
            raise ValueError("may count GPUs of some type. Write it as in gpu:a100:2")


def _items(text: str) -> list[str]:
    return [item.strip() for item in re.sub(r"\([^()]*\)", "", text.lower()).split(",")]


def _listed(names: str, text: str) -> float:
    """Slurm lists `gres/gpu=2` and, for the same two, `gres/gpu:a100=2`."""
    typed, named = 0, f"{_FOR_EACH}(?:{names})"
    for item in _items(text):
        if tres := re.fullmatch(rf"{named}(:[^=]+)?=(\d{{1,9}})(?:\.0+)?", item):
            if not tres[1]:
                of_types = re.findall(rf"(?:^|,) ?{named}:[^=,]+=(\d{{1,9}})(?=,|$)", text.lower())
                return max(int(tres[2]), sum(map(int, of_types)))
            typed += int(tres[2])
        elif gres := re.fullmatch(rf"{named}(?::[^:=;]+)?: ?(\d{{1,9}})", item):
            typed += int(gres[1])
        elif re.fullmatch(rf"{named}(?::(?=.*[a-z])(?!\d+[kmg]$)[\w.+-]+)?", item):
            typed += 1
        elif re.match(f"{named}[:=]", item):
            raise ValueError("does not give a whole number. From sacct, use --noconvert.")
    return typed
