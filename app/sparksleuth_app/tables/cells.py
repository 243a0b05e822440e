"""What a table cell can hold. Each kind paints itself and has a plain-text equivalent."""

from dataclasses import dataclass
from typing import Protocol

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QPainter

from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.painting import RIGHT, draw_text
from sparksleuth_app.widgets.tag import TEXT_INDENT_PX, Tag, draw_dot

_TAG_GAP_PX = 8


class Cell(Protocol):
    @property
    def text(self) -> str:
        """What a screen reader says and the tooltip shows."""

    def paint(self, painter: QPainter, rect: QRect, alignment: Qt.AlignmentFlag) -> None: ...


@dataclass(frozen=True)
class TextCell:
    text: str
    type_: Type = Type.BODY
    role: Role = Role.TEXT

    def paint(self, painter: QPainter, rect: QRect, alignment: Qt.AlignmentFlag) -> None:
        draw_text(painter, rect, self.text, self.type_, self.role, alignment)


@dataclass(frozen=True)
class TitledCell:
    """A name with a quieter line beneath."""

    title: str
    detail: str
    detail_role: Role = Role.MUTED
    type_: Type = Type.BODY

    @property
    def text(self) -> str:
        return f"{self.title}\n{self.detail}".strip()

    def paint(self, painter: QPainter, rect: QRect, alignment: Qt.AlignmentFlag) -> None:
        if not self.detail:
            draw_text(painter, rect, self.title, self.type_, alignment=alignment)
            return
        title_px, detail_px = Type.BODY.metrics.height(), Type.CAPTION.metrics.height()
        top = rect.top() + (rect.height() - title_px - detail_px) // 2
        line = QRect(rect.left(), top, rect.width(), title_px)
        draw_text(painter, line, self.title, self.type_, alignment=alignment)
        line = QRect(rect.left(), top + title_px + 1, rect.width(), detail_px)
        draw_text(painter, line, self.detail, Type.CAPTION, self.detail_role, alignment)


@dataclass(frozen=True)
class DottedCell:
    """Another cell after the dot of a tag."""

    cell: Cell
    tag: Tag

    @property
    def text(self) -> str:
        return f"{self.cell.text} ({self.tag.meaning})"

    def paint(self, painter: QPainter, rect: QRect, alignment: Qt.AlignmentFlag) -> None:
        draw_dot(painter, rect, self.tag.role)
        self.cell.paint(painter, rect.adjusted(TEXT_INDENT_PX, 0, 0, 0), alignment)


@dataclass(frozen=True)
class TagsCell:
    """As many tags as fit, then how many more there are."""

    tags: tuple[Tag, ...]

    @property
    def text(self) -> str:
        return ", ".join(tag.description for tag in self.tags)

    def paint(self, painter: QPainter, rect: QRect, alignment: Qt.AlignmentFlag) -> None:
        room = QRect(rect)
        for position, tag in enumerate(self.tags):
            left_over = len(self.tags) - position
            reserve_px = Type.CAPTION.width_px("+9") if left_over > 1 else 0
            if position and tag.width_px + reserve_px > room.width():
                room.setRight(room.left() + Type.CAPTION.width_px(f"+{left_over}"))
                draw_text(painter, room, f"+{left_over}", Type.CAPTION, Role.MUTED, RIGHT)
                return
            tag.paint(painter, room)
            room.setLeft(room.left() + tag.width_px + _TAG_GAP_PX)
