import json
from typing import NamedTuple

import pytest

from sparksleuth.cli.analyze import run_command
from tests.support.synthetic import Log


class Done(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def command(capsys):
    def run(*arguments):
        try:
            code = run_command([str(argument) for argument in arguments])
        except SystemExit as usage:
            code = usage.code
        return Done(code, *capsys.readouterr())

    return run


@pytest.fixture
def logs(tmp_path, monkeypatch):
    """In the current folder: `fast` (10 s), `slow` (15 s), and `cut`, which lacks its end."""
    monkeypatch.chdir(tmp_path)
    for name, duration_ms in (("fast", 10_000), ("slow", 15_000), ("cut", 10_000)):
        log = Log(name="payroll", conf={"spark.team.code": f"code-{name}", "spark.db.pwd": "x"})
        log.stage([duration_ms] * 4)
        (log if name == "cut" else log.end()).write(tmp_path / name)
    return tmp_path
