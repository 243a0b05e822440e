import ast
import subprocess
import sys
from pathlib import Path

import pytest

import dev

ABSENT = dev.Library("libabsent.so.9", "absent-apt", "absent-dnf", "absent-arch", "absent-suse")


class FakeProcesses:
    """Records the commands dev.py starts, and fails those that hold `failing_word`."""

    def __init__(self):
        self.commands = []
        self.failing_word = None

    def __call__(self, command, **_):
        self.commands.append(command)
        if "venv" in command:
            Path(command[-1]).mkdir(parents=True, exist_ok=True)
        return int(self.failing_word in command)

    def count(self, word):
        return sum(word in command for command in self.commands)


@pytest.fixture
def processes(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text("[project]")
    (tmp_path / "constraints.txt").write_text("numpy==2.0")
    fake = FakeProcesses()
    monkeypatch.setattr(dev, "ROOT", tmp_path)
    monkeypatch.setattr(dev.subprocess, "call", fake)
    return fake


def test_installs_once_and_again_when_the_pins_change(processes, tmp_path):
    assert dev.main(["analyze", "a log"]) == 0
    dev.main(["analyze", "a log"])
    assert processes.count("--editable") == 1
    assert processes.commands[-1][1:] == ["a log"]

    (tmp_path / "constraints.txt").write_text("numpy==2.1")
    dev.main(["analyze", "a log"])
    assert (processes.count("venv"), processes.count("--editable")) == (1, 2)


def test_an_install_that_was_cut_short_is_redone(processes, capsys):
    processes.failing_word = "--editable"
    assert dev.main(["analyze", "log"]) == 2
    assert "pip failed" in capsys.readouterr().err
    assert processes.count("log") == 0

    processes.failing_word = None
    assert dev.main(["analyze", "log"]) == 0
    assert processes.count("--editable") == 2


def test_the_integration_suite_asks_for_java_and_then_installs_its_clients_once(
    processes, monkeypatch, capsys
):
    banners = [b'openjdk version "11.0.2"', *[b'openjdk version "21" 2023-09-19'] * 2]
    monkeypatch.setattr(dev.subprocess, "check_output", lambda *_, **__: banners.pop(0))
    monkeypatch.setattr(dev, "OFFSCREEN_LIBRARIES", ())
    monkeypatch.setattr(dev.platform, "system", lambda: "Linux")
    assert dev.main(["integration"]) == 2
    assert "needs Java 17" in capsys.readouterr().err
    assert not processes.commands

    assert dev.main(["integration"]) == dev.main(["integration", "-x"]) == 0
    (install,) = [command for command in processes.commands if "pyspark" in command]
    assert install[-3:] == ["--no-deps", "pyspark", "sparkforensics-operator"]
    assert processes.commands[-1][-2:] == ["testpaths=tests/integration", "-x"]


def test_packaging_has_an_environment_of_its_own(processes, monkeypatch, tmp_path):
    monkeypatch.setattr(dev, "PACKAGING_LIBRARIES", ())
    monkeypatch.setenv("PYTHONPATH", "elsewhere")
    assert dev.main(["package"]) == 0
    python, script = map(Path, processes.commands[-1])
    assert python.is_relative_to(tmp_path / "build/venv")
    assert script.name == "make_installers.py"
    assert processes.count(".[package]") == 1
    assert "PYTHONPATH" not in dev.os.environ


def test_lint_runs_every_tool_and_fails_if_one_does(processes):
    processes.failing_word = "check"
    assert dev.main(["lint"]) == 1
    tools = [Path(command[0]).name for command in processes.commands[-4:]]
    assert tools == ["ruff", "ruff", "mypy", "lint-imports"]


@pytest.mark.parametrize(
    ("manager", "command"),
    [
        ("apt", "sudo apt install absent-apt"),
        ("dnf", "sudo dnf install absent-dnf"),
        ("pacman", "sudo pacman -S --needed absent-arch"),
        ("zypper", "sudo zypper install absent-suse"),
    ],
)
def test_a_missing_library_is_named_with_its_install_command(monkeypatch, manager, command):
    monkeypatch.setattr(dev.platform, "system", lambda: "Linux")
    monkeypatch.setattr(dev.shutil, "which", lambda name: name == manager)
    with pytest.raises(dev.SetupError) as refusal:
        dev.require_libraries((ABSENT,))
    assert str(refusal.value) == f"Qt needs libabsent.so.9. To install:\n    {command}"


def test_only_an_x11_window_needs_the_xcb_libraries(monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "wayland")
    assert dev.window_libraries() == dev.OFFSCREEN_LIBRARIES
    monkeypatch.delenv("QT_QPA_PLATFORM")
    assert set(dev.XCB_LIBRARIES) < set(dev.window_libraries())


def test_an_old_python_is_told_so(monkeypatch, capsys):
    with monkeypatch.context() as patch:
        patch.setattr(dev.sys, "version_info", (3, 9, 2))
        assert dev.main(["run"]) == 2
    assert "needs Python 3.11 or later, and this is 3.9" in capsys.readouterr().err


def test_an_unknown_command_lists_the_real_ones_from_any_folder(tmp_path):
    result = subprocess.run(
        [sys.executable, dev.__file__, "serve"], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 2
    assert "dev.py run [LOG]" in result.stderr


def test_python_3_6_can_load_the_script():
    tree = ast.parse(Path(dev.__file__).read_text("utf-8"), feature_version=(3, 6))
    nodes = list(ast.walk(tree))
    assert "__future__" not in [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    types = [getattr(node, "annotation", None) or getattr(node, "returns", None) for node in nodes]
    assert not [ast.unparse(t) for t in types if isinstance(t, ast.Subscript | ast.BinOp)]
