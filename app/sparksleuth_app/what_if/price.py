"""The price of a core-hour, in whatever currency the user thinks in."""

import re

from PySide6.QtCore import QRegularExpression, QSettings
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import QLineEdit

from sparksleuth_app.theme.fonts import Type
from sparksleuth_app.widgets.fields import FIELD_SHEET

_SETTING = "what_if/price_per_core_hour"
_PRICE = r"[0-9]{0,6}([.,][0-9]{0,6})?"


class PriceField(QLineEdit):
    def __init__(self) -> None:
        super().__init__(placeholderText="Price")
        self.setAccessibleName("Price per core-hour")
        self.setToolTip("Optional, and in any currency")
        self.setStyleSheet(FIELD_SHEET)
        self.setFixedWidth(Type.BODY.width_px("0" * 9))
        self.setValidator(QRegularExpressionValidator(QRegularExpression(_PRICE), self))
        remembered = str(QSettings().value(_SETTING, ""))
        self.setText(remembered if re.fullmatch(_PRICE, remembered) else "")
        self.textChanged.connect(self._remember)

    @property
    def price(self) -> float | None:
        return float(f"0{self.text().replace(',', '.')}") or None

    def _remember(self, text: str) -> None:
        QSettings().setValue(_SETTING, text)
