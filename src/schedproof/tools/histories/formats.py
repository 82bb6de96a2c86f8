"""Recorded histories of a cluster: Standard Workload Format, Slurm's sacct, and CSV."""

from pathlib import Path

from schedproof.tools.histories.csv_and_sacct import read_table
from schedproof.tools.histories.history import History
from schedproof.tools.histories.logs import read_log
from schedproof.tools.histories.read_options import ReadOptions
from schedproof.tools.histories.swf import is_swf, read_swf
from schedproof.tools.histories.tidying import tidy


def read_history(path: Path, reading: ReadOptions | None = None) -> History:
    """Every job of the file, whether it ran or not. The content tells the format."""
    reading = reading or ReadOptions()
    text = read_log(path)
    read = read_swf if is_swf(path, text) else read_table
    return tidy(read(path, text, reading), reading)
