"""`sparksleuth-analyze detectors`: what can be found, with no log at hand."""

from collections.abc import Sequence

from sparksleuth.cli.exits import PROGRAM, ExitCode
from sparksleuth.cli.output import writing
from sparksleuth.cli.usage import Parser


def print_detectors(arguments: Sequence[str]) -> ExitCode:
    parser = Parser(
        prog=f"{PROGRAM} detectors",
        description="List the finding types, with their default thresholds and their pages.",
    )
    parser.add_argument("--type", metavar="T", help="only this finding type")
    parser.add_argument("--format", choices=["json", "md"], default="json", help="default: json")
    flags = parser.parse_args(arguments)

    from sparksleuth.report.detector_list import (
        UnknownTypeError,
        detectors_markdown,
        list_detectors,
    )
    from sparksleuth.report.json_format import to_json

    try:
        listed = list_detectors(flags.type)
    except UnknownTypeError as error:
        parser.error(f"--type: {error}")
    with writing(None) as write:
        write(detectors_markdown(listed) if flags.format == "md" else to_json(listed))
    return ExitCode.OK
