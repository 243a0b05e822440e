"""How a table's width is divided among its columns."""

from collections.abc import Sequence
from itertools import accumulate

from sparksleuth_app.tables.model import Heading


def column_widths_px(
    headings: Sequence[Heading], least_px: Sequence[int], room_px: int
) -> list[int]:
    """0 for an optional column that does not fit. Those that stretch share the spare room."""
    widths_px = [0 if h.optional else px for h, px in zip(headings, least_px, strict=True)]
    for section in reversed(range(len(headings))):
        if headings[section].optional and sum(widths_px) + least_px[section] <= room_px:
            widths_px[section] = least_px[section]
    # Where the rest must scroll into view, end on a column's edge: half a figure misleads.
    spare_px = room_px - max(edge for edge in accumulate(widths_px, initial=0) if edge <= room_px)
    share_px = spare_px // max(1, sum(heading.stretches for heading in headings))
    return [px + share_px * h.stretches for h, px in zip(headings, widths_px, strict=True)]
