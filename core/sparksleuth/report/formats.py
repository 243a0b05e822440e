"""A run's report in one format, followed by its comparison if it has one."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from sparksleuth.report.json_format import json_pieces
from sparksleuth.report.schema import Report

if TYPE_CHECKING:
    from sparksleuth.report.comparison_schema import ComparisonReport

Format = Literal["json", "md", "text"]


def report_pieces(
    form: Format,
    report: Report,
    comparison: "ComparisonReport | None" = None,
    *,
    note: str | None = None,
    unfiltered: Report | None = None,
    terminal_width: int | None = None,
) -> Iterator[str]:
    """JSON has no place for the `note`. Text takes its verdict from `unfiltered`, if that is given,
    and has colour for a terminal. Each format imports only what it needs.
    """
    if form == "json" and comparison:
        from sparksleuth.report.comparison_schema import ComparedRun

        yield from json_pieces(ComparedRun(candidate=report, comparison=comparison))
    elif form == "json":
        yield from json_pieces(report)
    elif form == "md":
        from sparksleuth.report.markdown_format import to_markdown

        yield to_markdown(report, note)
        if comparison:
            from sparksleuth.report.comparison_text import comparison_markdown

            yield f"\n{comparison_markdown(comparison)}"
    else:
        from sparksleuth.report.terminal import PLAIN_WIDTH
        from sparksleuth.report.text_format import to_text

        width, colour = terminal_width or PLAIN_WIDTH, terminal_width is not None
        whole = unfiltered or report
        listed = None if report is whole else report.findings
        yield to_text(whole, note, width=width, colour=colour, listed=listed)
        if comparison:
            from sparksleuth.report.comparison_text import comparison_text

            yield f"\n{comparison_text(comparison, width=width, colour=colour)}"
