import pytest

from sparksleuth_app.tables.model import Heading, name_heading
from sparksleuth_app.tables.view import column_widths_px

HEADINGS = [
    name_heading("a"),
    Heading("b", optional=True),
    Heading("c", optional=True),
    Heading("d"),
]


@pytest.mark.parametrize(
    ("room_px", "expected"),
    [
        (400, [220, 30, 100, 50]),
        (260, [110, 0, 100, 50]),
        (200, [120, 30, 0, 50]),
        (120, [120, 0, 0, 50]),
    ],
)
def test_columns_fill_the_room_and_optional_ones_give_way(room_px, expected):
    assert column_widths_px(HEADINGS, [100, 30, 100, 50], room_px) == expected
