"""The strip above a run or a comparison that leads back to the fleet."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from sparksleuth_app.theme.colors import Role
from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.buttons import LinkButton
from sparksleuth_app.widgets.layout import row
from sparksleuth_app.widgets.surfaces import set_background
from sparksleuth_app.widgets.text import ElidedLabel


class WayBack(QWidget):
    def __init__(self, show_fleet: QAction, fleet_name: str) -> None:
        super().__init__()
        set_background(self, Role.SELECTED)
        link = LinkButton("← Fleet", show_fleet.trigger, Type.STRONG)
        link.setAccessibleName("Back to the fleet")
        name = ElidedLabel(fleet_name, Type.SMALL, Role.MUTED)
        self.setLayout(row(link, name, margins=(17, 2, 18, 2), grow=name))
        self.hide()
