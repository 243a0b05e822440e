"""The file in which a team keeps its regression budgets: `{"regression": {KEY: percent}}`."""

import sys
from pathlib import Path

from sparksleuth.analysis.option_files import OptionFileError, quoted, read_option_file
from sparksleuth.budgets.budgets import BudgetError, Budgets, MetricBudget

_EXAMPLE = '{"regression": {"wallClock": 10}}'


def read_budgets(path: Path) -> list[MetricBudget]:
    """Raises `BudgetError`."""
    try:
        content = read_option_file(path)
    except OptionFileError as error:
        raise BudgetError(str(error)) from None
    members = content if isinstance(content, dict) else {}
    if others := [key for key in members if key != "regression"]:
        raise BudgetError(f"it has the key {quoted(others[0])}, but must look like {_EXAMPLE}")
    if not isinstance(regression := members.get("regression"), dict):
        raise BudgetError(f"it must look like {_EXAMPLE}")
    for metric, pct in regression.items():
        if type(pct) not in (int, float) or abs(pct) > sys.float_info.max:
            raise BudgetError(f"{quoted(metric)} must be a number of percent, not {quoted(pct)}")
    budgets = [MetricBudget(metric, pct) for metric, pct in regression.items()]
    return list(Budgets(regression_budgets=budgets).regressions)
