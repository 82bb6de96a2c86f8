"""What a user may say about a file that does not say it itself."""

from argparse import Namespace
from dataclasses import dataclass, fields


@dataclass(frozen=True)
class ReadOptions:
    columns: tuple[tuple[str, str], ...] = ()
    """Pairs of a field and its column, which may end in `:UNIT`. An empty column means none."""
    time_unit: str | None = None
    date_order: str | None = None
    timezone: str | None = None
    decimal: str | None = None
    priority_order: tuple[str, ...] = ()
    only_tenant: tuple[str, ...] = ()
    only_partition: tuple[str, ...] = ()
    gpu_tres: tuple[str, ...] = ()
    """The names under which Slurm's lists of resources count GPUs."""
    shards_per_gpu: int | None = None
    copies: str | None = None

    @classmethod
    def of(cls, arguments: Namespace) -> "ReadOptions":
        """From the flags that `add_history_flags` declares."""
        given = {field.name: getattr(arguments, field.name) for field in fields(cls)}
        for name in ("columns", "priority_order", "only_tenant", "only_partition", "gpu_tres"):
            given[name] = tuple(given[name] or ())
        return cls(**given)
