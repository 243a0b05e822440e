"""The flags of `sparksleuth-fleet`."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from sparksleuth import __version__
from sparksleuth.cli import values
from sparksleuth.cli.exits import ExitCode, say

PROGRAM = "sparksleuth-fleet"
_FORMATS_BY_SUFFIX = {".txt": "text", ".csv": "csv", ".json": "json"}
_EXIT_CODES = (
    "Exit codes: 0 every log was read, 2 bad usage or a folder that cannot be scanned, 3 the "
    "result is written and some logs in it are unreadable, 6 internal failure."
)


class FleetFlags(argparse.Namespace):
    source: str
    format: str | None
    out: Path | None
    thresholds: Path | None
    no_cache: bool
    engine: str
    workers: int | None
    master: str | None


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        say(f"{message.rstrip('.')}. See {PROGRAM} --help.", PROGRAM)
        self.exit(ExitCode.BAD_INPUT)


def parse_fleet_flags(arguments: Sequence[str]) -> FleetFlags:
    """Bad usage ends the process with one line and exit code 2."""
    parser = _parser()
    flags = parser.parse_args(arguments, FleetFlags())
    if flags.master and flags.engine != "spark":
        parser.error("--master goes with --engine spark")
    if flags.workers and flags.engine == "spark":
        parser.error("--workers is for the local engine; Spark uses the executors that it has")
    if flags.out:  # Now, and not after an hour's scan.
        if flags.out.is_dir():
            parser.error(f"--out: {flags.out} is a folder; name a file")
        if not flags.out.absolute().parent.is_dir():
            parser.error(f"--out: the folder {flags.out.parent} does not exist")
        inputs = [each for each in (Path(flags.source), flags.thresholds) if each]
        if flags.out.resolve() in [each.resolve() for each in inputs]:
            parser.error("--out: that would overwrite an input; name another file")
        flags.format = flags.format or _FORMATS_BY_SUFFIX.get(flags.out.suffix.lower())
    return flags


def _parser() -> _Parser:
    parser = _Parser(
        prog=PROGRAM,
        description="Scan a folder of Spark event logs, and tell which job to fix first.",
        epilog=_EXIT_CODES,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--version", action="version", version=f"%(prog)s {__version__}")
    add(
        "source",
        metavar="SOURCE",
        type=values.filled,
        help="a folder, an s3://, gs:// or hdfs:// address, or the JSON result of an earlier scan",
    )
    add(
        "--format",
        choices=["text", "csv", "json"],
        help="default: by the ending of --out, else text on a terminal, else json",
    )
    add("--out", metavar="PATH", type=values.path, help="write here, not to standard output")
    add(
        "--thresholds",
        metavar="FILE",
        type=values.path,
        help='JSON that overrides detector thresholds, such as {"skew": {"ratioWarn": 5}}',
    )
    add("--no-cache", action="store_true", help="read every log anew, and remember none")
    add("--engine", choices=["local", "spark"], default="local", help="default: local")
    add("--workers", metavar="N", type=_count, help="local processes (default: one for each core)")
    add(
        "--master",
        metavar="URL",
        type=values.filled,
        help="Spark's master (default: that of spark-submit or spark-defaults.conf)",
    )
    return parser


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text)):
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return int(text)
