"""Formats that are not read, so that a refusal can name the format and say what to do."""

import re

from schedproof.inputs import BadInput
from schedproof.tools.histories.logs import Log

SACCT = (
    "TZ=UTC sacct --allusers --allocations --duplicates --parsable2 --starttime DATE --format"
    " JobID,Account,Partition,Submit,Eligible,Start,End,Elapsed,Timelimit,AllocTRES,ReqTRES,"
    "Priority,State"
)
_EXPORT = f"Export the jobs with: {SACCT}"
_BINARY = {
    b"PK\x03\x04": "a zip archive or a workbook. Unpack it, or save the sheet as CSV.",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV.",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it with: zstd -d FILE",
    b"7z\xbc\xaf": "a 7-Zip archive. Unpack it.",
    b"ARROW1": "an Arrow or Feather file. Save the table as Parquet or CSV.",
    b"\x89HDF": "an HDF5 file. Save the table as Parquet or CSV.",
    b"\x80\x04": "a Python pickle. Save the table as Parquet or CSV.",
    b"\x80\x05": "a Python pickle. Save the table as Parquet or CSV.",
    b"SQLite format 3": "an SQLite database. Export the jobs with: sqlite3 -header -csv FILE QUERY",
    b"version https://git-lfs": "a Git LFS pointer, not the data. Get that with: git lfs pull",
}


def _csv_of(submit: str, start: str, end: str, gpus: str) -> str:
    return (
        "Write a CSV file with the header id,submit,start,end,gpus and a row for each job, from"
        f" its id, {submit}, {start}, {end} and {gpus}."
    )


_TEXT = {
    r"^\d\d/\d\d/\d{4} [\d:]{8};[A-Za-z];": "a PBS or Torque accounting log. Use its E records. "
    + _csv_of("qtime", "start", "end", "Resource_List.ngpus"),
    r"^Job Id: \S+\n\s+\w+ = ": "the output of PBS's qstat -f. "
    + _csv_of("qtime", "stime", "obittime", "Resource_List.ngpus"),
    r'^"(JOB|EVENT)_[A-Z_]+" "[\d.]+" ': "an LSF accounting or event log, such as lsb.acct. "
    + _csv_of("submit time", "start time", "end time", "number of GPUs")
    + " bjobs -a -o prints such fields.",
    r"^([^:\n]*:){5}\d+:([^:\n]*:){2}\d{9,13}:\d+:\d+:": "a Grid Engine accounting file. "
    + _csv_of("submission_time", "start_time", "end_time", "the GPUs in its category"),
    r"^(ClusterId|QDate) = \d+": "HTCondor's job history. "
    + _csv_of("QDate", "JobStartDate", "CompletionDate", "RequestGpus")
    + " condor_history -af:, prints such fields.",
    r"^JobId=\d+ ": f"the output of scontrol, or Slurm's job completion log. {_EXPORT}",
    r"^[ \t]*-{3,}( +-{3,})+ *$": "a table in columns of fixed width, which cut values short. "
    f"From Slurm, use --parsable2. {_EXPORT}",
    r"\A\s*\d[^|\n]*\|.*\d{4}-\d\d-\d\dT\d\d:": "the output of sacct without its header. Run sacct"
    " without --noheader, or add a first line with the names given to --format, parted by '|'.",
    r'\A\s*\{[\s\S]{0,4000}"(slurm|Slurm|jobs)"\s*:': f"the JSON of sacct or squeue. {_EXPORT}",
    r'\A\s*\{[\s\S]{0,200}"apiVersion"|^apiVersion: ': "a list of Kubernetes objects. "
    + _csv_of("creationTimestamp", "startTime", "finishedAt", "nvidia.com/gpu"),
    r"\A\s*(\[\s*[\[{]|\{)": "one JSON document. Give JSON Lines, with a flat object for each job,"
    " as from: jq -c '.[]' FILE",
    r"\A\s*<[?!a-zA-Z]": "XML or HTML. Save the jobs as CSV.",
    r"\A([^,;\t\n]*[,;\t]){0,9}[\d.]+[,;\t][\d.]+[,;\t\n]": "a table with no header. Add a first"
    " line that names its columns, such as id,submit,start,end,gpus.",
}


def refuse_other_binary(log: Log) -> None:
    for magic, what in _BINARY.items():
        if log.magic.startswith(magic):
            raise BadInput(log.path, f"this is {what}")
    if re.match(rb"[\w./-]{2,}\0{20}", log.magic):
        raise BadInput(log.path, "this looks like a tar archive. Unpack it with: tar -xf FILE")


def refuse_other_text(log: Log) -> None:
    """For a file in which no table of jobs was found."""
    for pattern, what in _TEXT.items():
        if re.search(pattern, log.head[:20_000], re.MULTILINE):
            raise BadInput(log.path, f"this looks like {what}", 1)
