"""How many cores and how much memory this process may really use."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_UNKNOWN_MEMORY = 4 << 30


def usable_cores(root: Path = Path("/")) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    for group in _control_groups(root, "cpu"):
        quota = _numbers(group / "cpu.max") or [
            *_numbers(group / "cpu.cfs_quota_us"),
            *_numbers(group / "cpu.cfs_period_us"),
        ]
        if len(quota) == 2 and min(quota) > 0:
            limits.append(math.ceil(quota[0] / quota[1]))
    return min(limits)


def has_idle_core(root: Path = Path("/")) -> bool:
    """Besides the one that asks. Only Linux tells."""
    running = re.search(r"(\d+)/", _text(root / "proc/loadavg"))
    return bool(running and usable_cores(root) > 1 and int(running[1]) < (os.cpu_count() or 1))


def usable_memory(root: Path = Path("/")) -> int:
    """Bytes that can be taken before the kernel, a container or a ulimit steps in."""
    limits = [_available(root)]
    for group in _control_groups(root, "memory"):
        for limit in _numbers(group / "memory.max") + _numbers(group / "memory.limit_in_bytes"):
            # The page cache counts as used, but it gives way.
            usage = _fields(group / "memory.stat")
            limits.append(limit - usage.get("anon", usage.get("total_rss", 0)))
    with suppress(ImportError):
        import resource

        address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
        if address_space != resource.RLIM_INFINITY:
            limits.append(address_space // 2)
    return max(min(limits), 0)


def resident_memory(pid: int) -> int:
    """The bytes that a process holds, or 0 where the system does not tell."""
    pages = _numbers(Path(f"/proc/{pid}/statm"))
    return pages[1] * os.sysconf("SC_PAGE_SIZE") if pages else 0


def cpu_seconds(pid: int) -> float:
    """What a process has used so far, or 0 where the system does not tell."""
    ticks = _text(Path(f"/proc/{pid}/stat")).rpartition(")")[2].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") if ticks else 0.0


def _available(root: Path) -> int:
    kibibytes = _fields(root / "proc/meminfo").get("MemAvailable:")
    if kibibytes is not None:
        return kibibytes << 10
    with suppress(AttributeError, ValueError, OSError):
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    return _UNKNOWN_MEMORY


def _control_groups(root: Path, controller: str) -> Iterator[Path]:
    """This process's group and those around it, in either version of cgroups."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            inner = Path(group.lstrip("/"))
            for part in (inner, *inner.parents):
                yield root / "sys/fs/cgroup" / controllers / part


def _fields(path: Path) -> dict[str, int]:
    rows = [line.split() for line in _text(path).splitlines()]
    return {row[0]: int(row[1]) for row in rows if len(row) > 1 and row[1].isdigit()}


def _numbers(path: Path) -> list[int]:
    words = _text(path).split()
    return [int(word) for word in words] if all(word.isdigit() for word in words) else []


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
