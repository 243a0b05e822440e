"""The command for a single candidate: its report in one format, and its exports."""

import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, cast

from sparksleuth.analysis.analysis import analysis_of
from sparksleuth.cli.exits import ExitCode, say
from sparksleuth.cli.flags import Flags
from sparksleuth.cli.options import Options, writes_to_terminal
from sparksleuth.cli.output import naming_write_failures, writing
from sparksleuth.cli.result import RunResult
from sparksleuth.report.formats import Format, report_pieces

if TYPE_CHECKING:
    from sparksleuth.report.tables.declaration import Table


def report_one(result: RunResult, options: Options) -> ExitCode:
    flags = options.flags
    pieces = [] if flags.sql else _render(result, flags)
    # The exports go first: when one fails, there must be no report that passes for a result.
    if flags.export_tables:
        _export_tables(result, flags.export_tables, flags)
    if flags.export_html:  # After the tables, since a second try needs this folder empty.
        _export_html(result, flags.export_html, options)
    if flags.sql:
        _print_query(result, flags.sql, flags)
    else:
        with writing(flags.out) as write:
            for piece in pieces:
                write(piece)
    result.say_unmet_budgets()
    return result.exit_code


def _render(result: RunResult, flags: Flags) -> list[str]:
    note = None
    if flags.redact:
        from sparksleuth.report.redaction import WHAT_REMAINS

        note = WHAT_REMAINS
    form = cast(Format, flags.format)
    if note and form == "json" and sys.stderr.isatty():
        say(note)
    pieces = report_pieces(
        form,
        result.report,
        result.comparison,
        note=note,
        unfiltered=result.unfiltered,
        terminal_width=shutil.get_terminal_size().columns if writes_to_terminal(flags) else None,
    )
    return list(pieces)


def _export_html(result: RunResult, folder: Path, options: Options) -> None:
    from sparksleuth.analysis.filters import FindingFilter
    from sparksleuth.report.html.export import write_html
    from sparksleuth.report.html.page import Filters

    analysis, flags = result.analysis, options.flags
    wanted = options.finding_filter or FindingFilter()
    filters = Filters(wanted, flags.conf_keys, flags.conf_redact_regex)
    if flags.thresholds:
        say("note: the HTML export uses the default thresholds, not those of --thresholds.")
        analysis = analysis_of(analysis.run, None, flags.source, analysis.attachments)
    with naming_write_failures(ExitCode.INTERNAL_FAILURE):
        folder.mkdir(parents=True, exist_ok=True)  # Else a name ending in .html becomes a file.
        write_html(
            analysis,
            folder,
            redacted=flags.redact,
            notes=result.notes,
            filters=filters,
            prices=options.prices,
        )
        if result.compared is not None:
            from sparksleuth.report.export import FileFormat, export_comparison

            path = folder / "comparison.html"
            export_comparison(
                result.compared, path, FileFormat.HTML, redacted=flags.redact, prices=options.prices
            )


def _tables(result: RunResult, flags: Flags) -> list["Table"]:
    from sparksleuth.report.tables.of_analysis import tables_of

    redact = result.redactor.text if result.redactor else None
    return tables_of(result.analysis, redact, flags.conf_redact_regex)


def _export_tables(result: RunResult, folder: Path, flags: Flags) -> None:
    from sparksleuth.report.tables.declaration import TableFormat
    from sparksleuth.sql.export import export_tables

    compared: list[Table] = []
    if result.compared is not None:
        from sparksleuth.report.tables.of_comparison import comparison_tables

        compared = comparison_tables(result.compared, redacted=flags.redact)
    table_format = TableFormat(flags.table_format or "csv")
    with naming_write_failures():
        export_tables(_tables(result, flags), folder, table_format, compared)


def _print_query(result: RunResult, sql: str, flags: Flags) -> None:
    from sparksleuth.cli.sql_output import print_query
    from sparksleuth.sql.engine import Database

    print_query(Database(_tables(result, flags)), sql, flags.out, is_table=flags.format == "text")
