"""Cells for a figure and for a row's findings."""

from collections.abc import Sequence

from sparksleuth.analysis.findings import Finding
from sparksleuth_app.run.wording import tag_of
from sparksleuth_app.tables.cells import TagsCell, Write, figure_cell
from sparksleuth_app.widgets.tag import Tag

__all__ = ["FindingsCell", "Write", "figure_cell", "worst_rank"]


def worst_rank(findings: Sequence[Finding]) -> int | None:
    return min((finding.band.rank for finding in findings), default=None)


class FindingsCell(TagsCell):
    """Each tag stands for its first finding."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        self.by_tag: dict[Tag, Finding] = {}
        for finding in findings:
            self.by_tag.setdefault(tag_of(finding), finding)
        super().__init__(tuple(self.by_tag))
