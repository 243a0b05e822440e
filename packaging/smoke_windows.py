"""Installs the installer in dist/, smoke-tests the result, upgrades it and removes it.

For a build machine: it replaces, and then removes, the user's own Sparksleuth.
"""

import os
import subprocess
from pathlib import Path

from layout import APP_NAME, WINDOW
from smoke import smoke_test
from wrap_windows import DOWNLOAD

_IS_RUNNING = 2


def main() -> None:
    home = Path(os.environ["LOCALAPPDATA"], "Programs", APP_NAME)
    shortcut = Path(os.environ["APPDATA"], f"Microsoft/Windows/Start Menu/Programs/{APP_NAME}.lnk")
    install = f'"{DOWNLOAD}" /S'
    # `_?=` makes the uninstaller run in place, so that its exit code is seen. It takes no quotes.
    uninstall = f'"{home}\\uninstall.exe" /S _?={home}'
    subprocess.run(install, check=True)
    assert shortcut.exists()
    for program in home.glob(f"{WINDOW}*.exe"):  # Or Windows' policy for long paths is ignored.
        assert b">true</longPathAware>" in program.read_bytes(), program
    smoke_test(home)

    print("Checking: a running copy is left whole", flush=True)
    old_module, report = home / "_internal/old_module.pyc", home / "report.json"
    old_module.touch()
    report.touch()
    files = set(home.rglob("*"))
    with subprocess.Popen(home / f"{WINDOW}-mcp.exe", stdin=subprocess.PIPE):
        assert (subprocess.call(install), subprocess.call(uninstall)) == (_IS_RUNNING, _IS_RUNNING)
    assert set(home.rglob("*")) == files

    print("Checking: an upgrade and the removal leave only the user's files", flush=True)
    subprocess.run(install, check=True)
    assert set(home.rglob("*")) == files - {old_module}
    subprocess.run(uninstall, check=True)
    assert {file.name for file in home.iterdir()} == {report.name, "uninstall.exe"}
    assert not shortcut.exists()
    for file in home.iterdir():
        file.unlink()
    home.rmdir()


if __name__ == "__main__":
    main()
