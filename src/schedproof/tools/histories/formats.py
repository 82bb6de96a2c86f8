"""Recorded histories of a cluster: Standard Workload Format, Slurm's sacct, and CSV."""

from pathlib import Path

from schedproof.tools.histories.logs import read_log
from schedproof.tools.histories.reading import Reading
from schedproof.tools.histories.record import Count, History
from schedproof.tools.histories.swf import is_swf, read_swf
from schedproof.tools.histories.tabular import read_table
from schedproof.tools.histories.tidying import tidy

__all__ = ["Count", "History", "Reading", "read_history"]


def read_history(path: Path, reading: Reading | None = None) -> History:
    """Every job of the file, whether it ran or not. The content tells the format."""
    reading = reading or Reading()
    text = read_log(path)
    read = read_swf if is_swf(path, text) else read_table
    return tidy(read(path, text, reading), reading)
