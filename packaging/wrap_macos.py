"""A .dmg that holds the .app, beside a link to drag it onto."""

import shutil
import subprocess
from pathlib import Path

from layout import APP_NAME, BUNDLE, DOWNLOAD_STEM, DOWNLOADS, WORK

TOOLS = ("ditto", "hdiutil")


def wrap() -> list[Path]:
    download, volume = DOWNLOADS / f"{DOWNLOAD_STEM}.dmg", WORK / "dmg"
    shutil.rmtree(volume, ignore_errors=True)
    # Unlike Python's copy, this keeps the attributes that hold parts of the ad hoc signature.
    subprocess.run(["ditto", BUNDLE, volume / BUNDLE.name], check=True)
    (volume / "Applications").symlink_to("/Applications")
    options = ["-volname", APP_NAME, "-format", "UDZO", "-fs", "HFS+"]
    subprocess.run(["hdiutil", "create", *options, "-srcfolder", volume, download], check=True)
    return [download]
