"""`sparksleuth-analyze`: the evidence report of a run, its comparison and its budgets."""

import gc
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

from sparksleuth.cli.exits import PROGRAM, ExitCode, explain
from sparksleuth.cli.memory_cap import memory_cap, watch_memory
from sparksleuth.cli.process import end_process, set_up_process
from sparksleuth.out_of_memory import check_room_to_start

if TYPE_CHECKING:
    from sparksleuth.cli.result import RunResult

_Outcome = tuple[ExitCode, "RunResult | None"]


def main() -> NoReturn:
    set_up_process()
    watch_memory(memory_cap(), PROGRAM)
    # A run holds no reference cycles, so the collector would only walk it over and over.
    gc.disable()
    code, _result = _outcome(sys.argv[1:])
    end_process(code)  # With the result in hand: freeing a large run takes a tenth of a second.


def run_command(arguments: Sequence[str]) -> ExitCode:
    """The command inside a process that goes on."""
    code, _ = _outcome(arguments)
    return code


def _outcome(arguments: Sequence[str]) -> _Outcome:
    try:
        check_room_to_start()
        return _dispatch(arguments)
    except KeyboardInterrupt:
        return ExitCode.INTERRUPTED, None
    except Exception as error:  # Python exits 1 on a crash, which pipelines read as a verdict.
        return explain(error, redacted="--redact" in arguments).code, None


def _dispatch(arguments: Sequence[str]) -> _Outcome:
    # Each step imports its own modules, so that `--help` and bad usage do not wait for NumPy.
    if arguments and arguments[0] == "detectors":
        from sparksleuth.cli.detectors import print_detectors

        return print_detectors(arguments[1:]), None
    if arguments and arguments[0] == "sample":
        from sparksleuth.cli.sample import copy_sample

        return copy_sample(arguments[1:]), None
    from sparksleuth.cli.options import parse_options

    options = parse_options(arguments)
    if options.flags.format == "ndjson":
        from sparksleuth.cli.several_runs import report_several

        return report_several(options), None
    from sparksleuth.cli.analyses import analyzing_baseline, candidate_analysis

    with analyzing_baseline(options) as baseline:
        candidate = candidate_analysis(options.candidates[0], options)
        from sparksleuth.cli.one_run import report_one
        from sparksleuth.cli.result import result_of

        result = result_of(candidate, baseline, options)
        return report_one(result, options), result
