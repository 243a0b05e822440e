"""A chart with a legend above, labelled levels at its left and labels beneath."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen

from sparksleuth_app.charts.chart import Chart
from sparksleuth_app.charts.time_axis import tick_label, ticks_ms
from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.theme.tones import Tone
from sparksleuth_app.widgets.painting import RIGHT, draw_text, fill, painting

_HEIGHT_PX = 180
_GAP_PX = 8
_SWATCH_PX = 8
_TICK_SPACING_PX = 90


class FramedChart(Chart):
    """Subclasses give `paint_marks`. Places are fractions of the plot, from its lower left."""

    def __init__(
        self,
        name: str,
        description: str,
        legend: Mapping[str, Role | Tone],
        levels: Mapping[float, str],
        right_levels: Mapping[float, str] | None = None,
    ) -> None:
        super().__init__(name, description, _HEIGHT_PX)
        self._legend = legend
        self._levels = levels
        self._right_levels = right_levels or {}

    def paint_marks(self, painter: QPainter, plot: QRectF) -> None:
        raise NotImplementedError

    def plot(self) -> QRectF:
        line_px = Type.CAPTION.metrics.height()
        left_px, right_px = (
            max(map(Type.CAPTION.width_px, levels.values()), default=0) + _GAP_PX
            for levels in (self._levels, self._right_levels)
        )
        return QRectF(self.rect()).adjusted(left_px, 2 * line_px, -right_px, -line_px - 6)

    def slot_at(self, x_px: float, count: int) -> int:
        """Of `count` that share the plot's width."""
        plot = self.plot()
        return max(0, min(count - 1, int((x_px - plot.left()) / plot.width() * count)))

    def label_beneath(self, painter: QPainter, labels: Sequence[tuple[float, str]]) -> None:
        """From left to right. One that would touch the one before is left out."""
        plot, free_px = self.plot(), 0.0
        for place, label in labels:
            width_px = Type.CAPTION.width_px(label)
            left_px = plot.left() + place * plot.width() - width_px / 2
            left_px = max(0, min(left_px, self.width() - width_px))
            if left_px >= free_px:
                room = QRectF(left_px, plot.bottom() + 5, width_px, Type.CAPTION.metrics.height())
                draw_text(painter, room, label, Type.CAPTION, Role.MUTED)
                free_px = left_px + width_px + _GAP_PX

    def label_times(self, painter: QPainter, total_ms: float) -> None:
        ticks = ticks_ms(0, total_ms, self.width() // _TICK_SPACING_PX)
        self.label_beneath(painter, [(ms / total_ms, tick_label(ms)) for ms in ticks])

    def paintEvent(self, event: QPaintEvent) -> None:
        plot = self.plot()
        with painting(self) as painter:
            self._paint_legend(painter, plot.left())
            for place, label in self._levels.items():
                y_px = round(y_of(plot, place))
                fill(painter, QRectF(plot.left(), y_px, plot.width(), 1), Role.BORDER)
                room = QRectF(0, y_px - 10, plot.left() - _GAP_PX, 20)
                draw_text(painter, room, label, Type.CAPTION, Role.MUTED, RIGHT)
            for place, label in self._right_levels.items():
                room = QRectF(plot.right() + _GAP_PX, y_of(plot, place) - 10, self.width(), 20)
                draw_text(painter, room, label, Type.CAPTION, Role.MUTED)
            self.paint_marks(painter, plot)

    def _paint_legend(self, painter: QPainter, left_px: float) -> None:
        line_px = Type.CAPTION.metrics.height()
        for label, role in self._legend.items():
            swatch = QRectF(left_px, (line_px - _SWATCH_PX) // 2, _SWATCH_PX, _SWATCH_PX)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(role.color)
            painter.drawRoundedRect(swatch, 2, 2)
            room = QRectF(swatch.right() + 5, 0, self.width() - swatch.right() - 5, line_px)
            draw_text(painter, room, label, Type.CAPTION, Role.MUTED)
            left_px = room.left() + Type.CAPTION.width_px(label) + 12


def y_of(plot: QRectF, place: float) -> float:
    return plot.bottom() - place * plot.height()


def draw_dashed(painter: QPainter, line: QLineF) -> None:
    painter.setPen(QPen(Role.MUTED.color, 1, Qt.PenStyle.DashLine))
    painter.drawLine(line)
