"""An installer for the current user, made by NSIS."""

import subprocess
from pathlib import Path

from layout import BUNDLE, DOWNLOAD_STEM, DOWNLOADS, ICON, PACKAGING
from sparksleuth import __version__

TOOLS = ("makensis",)


def wrap() -> list[Path]:
    download = DOWNLOADS / f"{DOWNLOAD_STEM}.exe"
    values = {"VERSION": __version__, "BUNDLE": BUNDLE, "ICON": ICON, "DOWNLOAD": download}
    options = [f"-D{name}={value}" for name, value in values.items()]
    subprocess.run(["makensis", "-V2", "-WX", *options, PACKAGING / "installer.nsi"], check=True)
    return [download]
