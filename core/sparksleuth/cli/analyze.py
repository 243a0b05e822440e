"""`sparksleuth-analyze`: the evidence report of one event log."""

import argparse
import gc
import os
import re
import shutil
import sys
import traceback
from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING

from sparksleuth import __version__
from sparksleuth.cli.progress import reading_progress
from sparksleuth.eventlog.errors import LogError
from sparksleuth.model.config import MAX_CORES
from sparksleuth.model.units import printable

if TYPE_CHECKING:
    from sparksleuth.analysis.analysis import Analysis
    from sparksleuth.analysis.what_if import Prediction
    from sparksleuth.model.run import Run
    from sparksleuth.report.schema import Report

PROGRAM = "sparksleuth-analyze"


class ExitCode(IntEnum):
    OK = 0
    BAD_INPUT = 2
    INTERNAL_FAILURE = 6
    INTERRUPTED = 130


class _Options(argparse.Namespace):
    log: Path
    format: str | None
    redact: bool
    no_cache: bool
    thresholds: Path | None
    overrides: object = None
    """What the thresholds file holds."""
    out: Path | None
    export_tables: Path | None
    what_if: list[int | str]
    """Core counts and the ids of findings."""


class _UsageError(Exception):
    """Shows only once the log has been read."""


def _change(text: str) -> int | str:
    name, _, value = text.partition("=")
    if name == "fix" and value:
        return value
    if name != "cores":
        raise argparse.ArgumentTypeError(f"expected fix=ID or cores=N, not {text!r}")
    if not (re.fullmatch(r"[0-9]{1,9}", value) and 1 <= int(value) <= MAX_CORES):
        raise argparse.ArgumentTypeError(f"cores must be a whole number from 1 to {MAX_CORES}")
    return int(value)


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
    parser.add_argument(
        "--format",
        choices=["text", "json", "md"],
        help="the report's format (default: text on a terminal, else json)",
    )
    parser.add_argument(
        "--redact",
        action="store_true",
        help="replace hosts, application ids, users and error messages in all output",
    )
    parser.add_argument(
        "--thresholds",
        metavar="FILE",
        type=Path,
        help='JSON that overrides detector thresholds, such as {"skew": {"ratioWarn": 5}}',
    )
    parser.add_argument(
        "--what-if",
        metavar="CHANGE",
        type=_change,
        action="append",
        default=[],
        help="predict the run time with fix=ID (a finding's id) or cores=N; repeat to combine",
    )
    parser.add_argument(
        "--out", metavar="PATH", type=Path, help="write the report here, not to standard output"
    )
    parser.add_argument(
        "--export-tables",
        metavar="DIR",
        type=Path,
        help="also write stages, jobs, tasks, executors, queries and plan metrics as CSV files",
    )
    parser.add_argument(
        "--no-cache", action="store_true", help="parse the log anew, and do not store it"
    )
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
    if len({change for change in options.what_if if isinstance(change, int)}) > 1:
        parser.error("--what-if: a scenario has one number of cores")
    if options.thresholds:
        from sparksleuth.analysis.tuning import ThresholdsError, read_overrides, tuning_of

        try:
            options.overrides = read_overrides(options.thresholds)
            tuning_of(options.overrides)
        except ThresholdsError as error:
            _say(f"cannot use the thresholds in {options.thresholds}: {error}.")
            parser.exit(ExitCode.BAD_INPUT)
    return options


def _load(options: _Options) -> "Run":
    from sparksleuth.store.logs import open_log

    stores = []
    if not options.no_cache:
        from sparksleuth.store.disk import DiskStore

        stores.append(DiskStore.from_environment())
    with reading_progress() as on_progress:
        opened = open_log(options.log, stores, on_progress=on_progress, use_spare_cores=True)
    # Before the report, whose reader may take its time while other openers wait for the claim.
    opened.keep()
    return opened.run


def _analyze(options: _Options) -> None:
    from sparksleuth.analysis.analysis import analyze
    from sparksleuth.report.build import build_report
    from sparksleuth.report.files import replacing
    from sparksleuth.report.redaction import WHAT_REMAINS, Redactor
    from sparksleuth.report.tables import export_tables

    run = _load(options)
    for notice in run.reading.notices:
        # The name of a rolling log's part holds the application's id.
        _say(" ".join(("warning:", notice.text, *(() if options.redact else notice.details[:3]))))
    analysis = analyze(run, thresholds=options.overrides)
    report = build_report(analysis, _predict(analysis, options.what_if))
    redactor = Redactor(run, report) if options.redact else None
    if redactor:
        report = redactor.report(report)
    text = _render(report, options, WHAT_REMAINS if redactor else None)
    if options.export_tables:
        export_tables(run, options.export_tables, redactor.text if redactor else None)
    if options.out:
        with replacing(options.out) as file:
            file.write(text)
    else:
        # As bytes: the report is UTF-8 with plain line feeds whatever the console uses.
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()


def _predict(analysis: "Analysis", changes: Sequence[int | str]) -> "Prediction | None":
    from sparksleuth.analysis.what_if import ScenarioError

    if not changes:
        return None
    cores = next((change for change in changes if isinstance(change, int)), None)
    try:
        return analysis.what_if([each for each in changes if isinstance(each, str)], cores=cores)
    except ScenarioError as error:
        raise _UsageError(f"--what-if: {error}; --format json lists the ids.") from error


def _render(report: "Report", options: _Options, note: str | None) -> str:
    is_terminal = options.out is None and sys.stdout.isatty()
    match options.format or ("text" if is_terminal else "json"):
        case "text":
            from sparksleuth.report.text_format import to_text

            if is_terminal:
                return to_text(report, note, width=shutil.get_terminal_size().columns, colour=True)
            return to_text(report, note)
        case "md":
            from sparksleuth.report.markdown_format import to_markdown

            return to_markdown(report, note)
        case _:
            from sparksleuth.report.json_format import to_json

            if note and sys.stderr.isatty():
                _say(note)
            return to_json(report)


def _say(message: str) -> None:
    print(f"{PROGRAM}: {printable(message)}", file=sys.stderr)


def run_command(arguments: Sequence[str] | None = None) -> ExitCode:
    options = _parse(arguments)
    try:
        _analyze(options)
    except LogError as error:
        # Its message names the file, and so usually the application.
        redacted = "the candidate log cannot be read; run without --redact to see why."
        _say(redacted if options.redact else str(error))
        return ExitCode.BAD_INPUT
    except _UsageError as error:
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
