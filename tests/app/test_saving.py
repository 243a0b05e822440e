from PySide6.QtWidgets import QFileDialog, QMessageBox

from sparksleuth_app.charts.saving import save_image
from tests.app.screen import visible
from tests.support.disks import full_disk


def test_a_full_disk_leaves_the_old_image_and_says_so(window, tmp_path, monkeypatch):
    path = tmp_path / "images" / "chart.png"
    path.parent.mkdir()
    path.write_text("old")
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
    with full_disk(room_bytes=100):
        save_image(window.landing)
    assert "Could not save" in visible(window, QMessageBox)[0].text()
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]
