"""A scenario as `--conf` flags that agree with each other."""

import math
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sparksleuth.analysis.conflicts import AdviceArbiter
from sparksleuth.analysis.findings import Finding
from sparksleuth.analysis.what_if import peak_cores_of
from sparksleuth.detectors.advice.capacity import INITIAL_EXECUTOR_KEYS, MAX_EXECUTORS
from sparksleuth.detectors.advice.remedy import ConfChange, Direction
from sparksleuth.impact.facts import RunFacts
from sparksleuth.model.config import parse_size_bytes

_EXECUTOR_CORES = "spark.executor.cores"


@dataclass(frozen=True)
class Settings:
    changes: tuple[ConfChange, ...]
    """One for each key, and each with a value."""
    by_hand: tuple[Finding, ...]
    """The fixes that no flag applies: they change code, or name no value."""
    lacks_cores: bool
    """No property sets this cluster's size."""

    @property
    def flags(self) -> list[str]:
        return [f"--conf {shlex.quote(change.assignment or '')}" for change in self.changes]


def settings_for(facts: RunFacts, fixes: Sequence[Finding], cores: int | None = None) -> Settings:
    ranked = sorted(fixes, key=lambda finding: finding.importance)
    arbiter = AdviceArbiter()  # A finding that is not among the fixes has no say.
    arbiter.enlist(finding.observation for finding in ranked)
    by_key: dict[str, ConfChange] = {}
    by_hand = []
    for finding in ranked:
        changes = [
            change
            for change in arbiter.advice_for(finding.observation).remedy.changes
            if isinstance(change, ConfChange) and change.suggested is not None
        ]
        if not changes:
            by_hand.append(finding)
        for change in changes:
            if change.key not in by_key or _goes_further(change, by_key[change.key]):
                by_key[change.key] = change
    resizing = []
    is_resized = cores is not None and cores != peak_cores_of(facts)
    if cores is not None and is_resized:
        resizing = list(_resizing(facts, cores, by_key.get(_EXECUTOR_CORES)))
    by_key.update((change.key, change) for change in resizing)
    return Settings(tuple(by_key.values()), tuple(by_hand), is_resized and not resizing)


def _goes_further(change: ConfChange, earlier: ConfChange) -> bool:
    """Of two values in one direction, the further one serves both findings."""
    if change.direction is not earlier.direction or change.direction is Direction.SET:
        return False
    new, old = (parse_size_bytes(str(each.suggested)) for each in (change, earlier))
    if new is None or old is None:
        return False
    return new > old if change.direction is Direction.INCREASE else new < old


def _resizing(facts: RunFacts, cores: int, new_cores: ConfChange | None) -> Iterator[ConfChange]:
    config, executor_cores = facts.run.config, facts.allocation.executor_cores
    if new_cores and isinstance(new_cores.suggested, int):
        executor_cores = new_cores.suggested
    if facts.run.app.is_databricks:
        return
    if config.is_local_master:
        _, comma, failures = (config.text("spark.master") or "").rstrip("]").partition(",")
        yield ConfChange("spark.master", Direction.SET, f"local[{cores}{comma}{failures}]")
    elif config.is_standalone_master and not config.allocates_dynamically:
        yield ConfChange("spark.cores.max", Direction.SET, cores)
    elif executor_cores:
        count = math.ceil(cores / executor_cores)
        if not config.allocates_dynamically:
            yield ConfChange("spark.executor.instances", Direction.SET, count)
            return
        yield ConfChange(MAX_EXECUTORS, Direction.SET, count)
        # Spark refuses to start with more executors than the maximum.
        for key in INITIAL_EXECUTOR_KEYS:
            if (config.integer(key) or 0) > count:
                yield ConfChange(key, Direction.SET, count)
