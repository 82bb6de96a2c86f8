"""Recorded histories of a cluster: SWF, Slurm's sacct, CSV, JSON Lines and Parquet."""

from pathlib import Path

from schedproof.tools.histories.columns import NoTable
from schedproof.tools.histories.delimited_text import DelimitedText
from schedproof.tools.histories.history import History
from schedproof.tools.histories.logs import Log
from schedproof.tools.histories.other_formats import refuse_other_binary, refuse_other_text
from schedproof.tools.histories.read_options import ReadOptions
from schedproof.tools.histories.records import JsonLines, Parquet
from schedproof.tools.histories.swf import is_swf, read_swf
from schedproof.tools.histories.table_history import read_table
from schedproof.tools.histories.tidying import tidy


def read_history(
    path: Path, reading: ReadOptions | None = None, endtime: str | None = None
) -> History:
    """Every job of the file, whether it ran or not. The content tells the format.

    `endtime` is a time on its clock that is known to have passed.
    """
    reading = reading or ReadOptions()
    try:
        return tidy(_rows(Log(path), reading), reading, endtime)
    except UnicodeError:
        # Spreadsheets on Windows save in a code page. That can only misspell a name.
        return tidy(_rows(Log(path, "cp1252"), reading), reading, endtime)


def _rows(log: Log, reading: ReadOptions) -> History:
    if log.magic.startswith(b"PAR1"):
        return read_table(Parquet.of(log.path), reading)
    refuse_other_binary(log)
    if is_swf(log):
        return read_swf(log, reading)
    try:
        return read_table(JsonLines.of(log) or DelimitedText.of(log, reading), reading)
    except NoTable:
        refuse_other_text(log)
        raise
