"""`sparksleuth-analyze`: the evidence report of one event log."""

import argparse
import gc
import os
import sys
import traceback
from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path

from sparksleuth import __version__
from sparksleuth.eventlog.errors import LogError

PROGRAM = "sparksleuth-analyze"


class ExitCode(IntEnum):
    OK = 0
    BAD_INPUT = 2
    INTERNAL_FAILURE = 6
    INTERRUPTED = 130


class _Options(argparse.Namespace):
    log: Path
    format: str
    out: Path | None
    export_tables: Path | None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=PROGRAM,
        description="Read an Apache Spark event log and report what made the run slow or costly.",
        epilog="Exit codes: 0 report written, 2 bad usage or unreadable log, 6 internal failure.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "log",
        metavar="LOG",
        type=Path,
        help="an event log in any of Spark's codecs, a rolling or Databricks folder, or a zip",
    )
    parser.add_argument("--format", choices=["json"], default="json", help="the report's format")
    parser.add_argument(
        "--out", metavar="PATH", type=Path, help="write the report here, not to standard output"
    )
    parser.add_argument(
        "--export-tables",
        metavar="DIR",
        type=Path,
        help="also write stages, jobs, tasks, executors, queries and plan metrics as CSV files",
    )
    parser.add_argument("--no-cache", action="store_true", help="keep nothing between runs")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    return parser


def _parse(arguments: Sequence[str] | None) -> _Options:
    parser = _parser()
    options = parser.parse_args(arguments, _Options())
    if out := options.out:
        if out.is_dir():
            parser.error(f"--out: {out} is a folder; name a file")
        if not out.absolute().parent.is_dir():
            parser.error(f"--out: the folder {out.parent} does not exist")
        if out.exists() and options.log.exists() and out.samefile(options.log):
            parser.error("--out: that would overwrite the log; name another file")
    if (tables := options.export_tables) and tables.exists() and not tables.is_dir():
        parser.error(f"--export-tables: {tables} is a file; name a folder")
    return options


def _analyze(options: _Options) -> None:
    from sparksleuth.analysis.analysis import analyze
    from sparksleuth.eventlog.reader import load
    from sparksleuth.report.build import build_report
    from sparksleuth.report.files import replacing
    from sparksleuth.report.json_format import to_json
    from sparksleuth.report.tables import export_tables

    run = load(options.log, use_spare_cores=True)
    for notice in run.reading.notices:
        _say(" ".join(("warning:", notice.text, *notice.details[:3])))
    text = to_json(build_report(analyze(run)))
    if options.export_tables:
        export_tables(run, options.export_tables)
    if options.out:
        with replacing(options.out) as file:
            file.write(text)
    else:
        # As bytes: the report is UTF-8 with plain line feeds whatever the console uses.
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()


def _say(message: str) -> None:
    printable = "".join(letter if letter.isprintable() else "\ufffd" for letter in message)
    print(f"{PROGRAM}: {printable}", file=sys.stderr)


def run_command(arguments: Sequence[str] | None = None) -> ExitCode:
    options = _parse(arguments)
    try:
        _analyze(options)
    except LogError as error:
        _say(str(error))
        return ExitCode.BAD_INPUT
    except BrokenPipeError:  # The reader, such as `head`, has what it wanted.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _say(f"cannot write {error.filename or 'the report'} ({error.strerror}).")
        return ExitCode.BAD_INPUT
    except KeyboardInterrupt:
        return ExitCode.INTERRUPTED
    except Exception:  # Python's own exit code for a crash is 1, which pipelines read as a verdict.
        _say("internal failure; please report it with the lines below.")
        traceback.print_exc()
        return ExitCode.INTERNAL_FAILURE
    return ExitCode.OK


def main() -> int:
    # We do no linear algebra, and starting its threads takes a good part of a small log's time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A run holds no reference cycles, so the collector would only walk it over and over.
    gc.disable()
    code = run_command()
    gc.freeze()  # Python collects once more on its way out.
    return code
