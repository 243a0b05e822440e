"""The report as a file that the window saves."""

import re
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING

from sparksleuth.analysis.analysis import Analysis
from sparksleuth.cancellation import check_cancelled
from sparksleuth.cost.prices import NO_PRICES, Prices
from sparksleuth.notes.records import Note
from sparksleuth.report.build import build_report
from sparksleuth.report.files import replacing
from sparksleuth.report.formats import Format, report_pieces
from sparksleuth.report.note_rows import with_notes
from sparksleuth.report.output_guard import check_outputs
from sparksleuth.report.redaction import WHAT_REMAINS, redact

if TYPE_CHECKING:
    from sparksleuth.comparison.compare import Comparison
    from sparksleuth.report.comparison_schema import ComparisonReport


class FileFormat(StrEnum):
    MARKDOWN = "md"
    JSON = "json"
    HTML = "html"
    TEXT = "txt"


_FORMATS: dict[FileFormat, Format] = {
    FileFormat.MARKDOWN: "md",
    FileFormat.JSON: "json",
    FileFormat.TEXT: "text",
}


def suggested_name(
    analysis: Analysis, file_format: FileFormat, *, redacted: bool, stem: str = "evidence"
) -> str:
    if redacted:
        return f"{stem}-app-1-redacted.{file_format}"
    safe_id = re.sub(r"[^\w.-]", "_", analysis.run.app.id or "run")[:100]
    return f"{stem}-{safe_id}.{file_format}"


def export_report(
    analysis: Analysis,
    path: Path,
    file_format: FileFormat,
    *,
    redacted: bool,
    notes: Sequence[Note] = (),
    prices: Prices = NO_PRICES,
) -> None:
    """Raises `OSError` or `Cancelled`, and then leaves an existing file as it was."""
    check_outputs([path])
    if file_format is FileFormat.HTML:
        from sparksleuth.report.html.export import to_html  # Only this format needs Jinja2.

        _save(path, to_html(analysis, redacted=redacted, notes=notes, prices=prices))
    else:
        _save(path, _render(analysis, None, file_format, notes, prices, redacted=redacted))


def export_comparison(
    comparison: "Comparison",
    path: Path,
    file_format: FileFormat,
    *,
    redacted: bool,
    notes: Sequence[Note] = (),
    prices: Prices = NO_PRICES,
) -> None:
    """As the command does with a baseline. Only HTML lacks the candidate's own report."""
    from sparksleuth.report.comparison_build import build_comparison

    check_outputs([path])
    if file_format is FileFormat.HTML:
        from sparksleuth.report.html.comparison import comparison_html

        _save(path, comparison_html(comparison, redacted=redacted, prices=prices))
        return
    compared = build_comparison(comparison, redacted=redacted, prices=prices)
    text = _render(comparison.candidate, compared, file_format, notes, prices, redacted=redacted)
    _save(path, text)


def _save(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text)
        check_cancelled()


def _render(
    analysis: Analysis,
    compared: "ComparisonReport | None",
    file_format: FileFormat,
    notes: Sequence[Note],
    prices: Prices,
    *,
    redacted: bool,
) -> str:
    report = build_report(analysis, prices=prices)
    report = redact(report, analysis) if redacted else with_notes(report, analysis, notes)
    note = WHAT_REMAINS if redacted else None
    return "".join(report_pieces(_FORMATS[file_format], report, compared, note=note))
