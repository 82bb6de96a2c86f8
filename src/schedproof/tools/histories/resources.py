"""Lists of resources, such as Slurm's `cpu=4,gres/gpu=2` and `gpu:a100:2,tmpdisk:9G`.

One grammar reads every item. An item counts for nothing only if its name is listed as no GPU, or
its amount is a size. A function here raises ValueError with the end of a sentence.
"""

import re
from functools import lru_cache
from math import inf, nan
from typing import NamedTuple

GPUS = ("gpu", "7696487")
"""Old versions of Slurm print the number that they make of the name."""
PARTS = ("shard", "mps")
_NO_GPU = re.compile(
    r"n?cpus?|v?mem|memory|nodes?|billing|energy|pages|(license|bb|fs|ic)/.+|hugepages-.+"
    r"|(l|local_?)?(scratch|tmp|disk)(disk|fs|size|space)?|nvme|ssd|ephemeral-storage"
    r"|bandwidth|craynetwork|nic|hbm|fpga"
)
_SIZE = re.compile(r"[\d.]+[kmgtp]")
_ITEM = re.compile(
    r"(?:per_(?P<per>job|node|task|socket):)?(?:gres[/:])?(?P<name>[\w./@+-]+)"
    # A type is no number, and does not hide one as `4xa100` does.
    r"(?::(?P<type>(?![\d.]+[kmgtp]?$|\d+x|\w*\dx\d)[\w.+-]+))?"
    r"(?:(?P<sign>[:=]) ?(?P<amount>[\w.:+-]+))?(?:\((?:idx|s):[^()]*\))?"
)
_BETWEEN_COMMAS = re.compile(r"(?:[^,(]|\([^()]*\)?)+")
_SPELLING = "Write gres/gpu=2 or gpu:a100:2, between commas"


class Item(NamedTuple):
    per: str
    name: str
    type: str
    sign: str
    amount: str

    @property
    def is_total(self) -> bool:
        """Slurm lists `gres/gpu=2` and, for the same two, `gres/gpu:a100=2`."""
        return self.sign == "=" and not self.type

    @property
    def number(self) -> float:
        """NaN unless it is a whole number."""
        amount = self.amount or "1"
        return float(amount) if re.fullmatch(r"\d{1,9}(\.0+)?", amount) else nan


@lru_cache(1 << 12)
def items(text: str) -> tuple[Item, ...]:
    """Without the last, if a column's width has cut it short."""
    texts = _BETWEEN_COMMAS.findall(text.lower())[: -1 if _is_cut_short(text) else None]
    found = []
    for each in filter(None, map(str.strip, texts)):
        if not (item := _ITEM.fullmatch(each)):
            raise ValueError(f"is not a number of GPUs, or a list of resources. {_SPELLING}")
        found.append(Item(*item.groups("")))
    if len({item[:3] for item in found if item.is_total}) < sum(item.is_total for item in found):
        raise ValueError("gives two amounts for one resource")
    return tuple(found)


def amount_of(names: tuple[str, ...], text: str) -> float:
    """A name may have a type, as `gres/gpu:a100` has. NaN if the amount is for each task."""
    total = 0.0
    for name in map(_bare, names):
        found = [item for item in items(text) if name in (item.name, f"{item.name}:{item.type}")]
        if not all(item.number >= 0 for item in found):
            raise ValueError("does not give a whole number. From sacct, use --noconvert.")
        if any(item.per in ("task", "socket") for item in found):
            return nan
        total += max(sum(i.number for i in found if i.is_total is side) for side in (True, False))
    return total


def gpus_in(text: str, chosen: tuple[str, ...], is_allocation: bool) -> float:
    """NaN if the list does not say. `chosen` are the names that the user gave to GPUs."""
    listed = items(text)
    is_a_list = any(item.sign or item.name in (*GPUS, *PARTS, *chosen) for item in listed)
    if not (is_a_list or _is_cut_short(text)):
        raise ValueError("is not a number of GPUs")
    if not chosen and re.match(r",?\d+=", text):
        raise ValueError(
            "lists resources by their numbers. Find the GPUs' with sacctmgr show tres, and"
            " give it as in --gpu-tres 1001"
        )
    count, gpus = amount_of(chosen or GPUS, text), [item for item in listed if item.name in GPUS]
    # Only the total of all types can be whole in a list that is cut short.
    if _is_cut_short(text) and (chosen or not any(item.is_total for item in gpus)):
        return nan
    # A request that names no type may be met by one of those that are counted.
    takes_any = not (count or is_allocation or any(item.type for item in gpus))
    has_types = any(_bare(name).startswith("gpu:") for name in chosen)
    return nan if has_types and takes_any and amount_of(GPUS, text) else count


def unlisted_in(text: str) -> float:
    """How many more GPUs there are at the most, if the resources that are not listed are GPUs."""
    more = 0.0
    for item in items(text):
        if item.name in (*GPUS, *PARTS) or _NO_GPU.fullmatch(item.name):
            continue
        if re.fullmatch(r"0+[a-z]?", item.amount):
            continue
        if re.fullmatch(r"gpu[_-]?(mem|memory|util)", item.name):
            # These come with a GPU, but do not say how many.
            more += 0 if amount_of(GPUS + PARTS, text) else inf
        elif "gpu" in item.name or not _SIZE.fullmatch(item.amount):
            more += item.number if item.number > 0 and item.per in ("", "job") else inf
    return more


def _is_cut_short(text: str) -> bool:
    return text.endswith(("+", "...", "\u2026")) and ("=" in text or ":" in text)


def _bare(name: str) -> str:
    return re.sub("^gres[/:]", "", name.lower())
