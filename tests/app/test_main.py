import sys

import pytest

from sparksleuth_app.main import main


def test_without_a_display_it_points_to_the_command_line(monkeypatch, capsys):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(sys, "argv", ["sparksleuth"])
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(SystemExit) as caught:
        main()
    assert caught.value.code == 2
    assert "sparksleuth-analyze" in capsys.readouterr().err
