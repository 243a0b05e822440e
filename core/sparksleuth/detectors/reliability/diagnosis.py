"""From a stage's failed attempts to what should be done about them."""

from dataclasses import dataclass

import numpy as np

from sparksleuth.detectors.advice.remedy import Advice, Remedy, change_code, switch_on
from sparksleuth.detectors.contract import MemoryAdvice
from sparksleuth.detectors.reliability.known_errors import KnownError, known_error, texts_of
from sparksleuth.detectors.reliability.task_failures import Failures, error_name, group_failures
from sparksleuth.impact.facts import RunFacts
from sparksleuth.impact.stage_statistics import StageStats
from sparksleuth.model.tasks import Rows, TaskOutcome

# One task that fails again and again says nothing of the executor that it was given to.
_MIN_TASKS_TO_BLAME_EXECUTOR = 3
_MAX_BLAMED_EXECUTORS = 3
_CHANCE = 0.001


@dataclass(frozen=True)
class Diagnosis:
    facts: RunFacts
    stats: StageStats
    rows: Rows
    failures: Failures
    known: KnownError | None

    @classmethod
    def of(cls, facts: RunFacts, stats: StageStats, rows: Rows) -> "Diagnosis":
        failures = group_failures(stats.tasks, rows)
        return cls(facts, stats, rows, failures, known_error(*texts_of(failures.dominant)))

    @property
    def memory_advice(self) -> MemoryAdvice | None:
        return self.known.memory_advice if self.known else None

    @property
    def error(self) -> str:
        """` with IOException`, to follow "failed"."""
        is_sole = self.failures.dominant_count == len(self.rows)
        return f"{'' if is_sole else ', most often'} with {error_name(self.failures.dominant)}"

    def advice(self, measured: str, *, is_transient: bool) -> Advice:
        if known := self.known:
            remedy = known.remedy(self.facts, self.stats)
            return Advice(known.action, f"{measured} {known.sentence}", remedy, known.cause)
        if executors := self._failing_executors():
            return Advice(
                "Check the failing executor",
                f"{measured} All ran on executor {' or '.join(executors)}, while others worked.",
                Remedy("Check the disks, libraries and network there.") + self._exclude(),
                "tasks fail on certain executors",
            )
        name = error_name(self.failures.dominant)
        if is_transient:
            remedy = change_code(
                "The error passes on another try, so look for an unreliable service or store, "
                "and retry that call inside the task: Spark's retry starts the whole task again."
            )
            return Advice("Stop the task retries", measured, remedy, f"tasks are rerun for {name}")
        remedy = change_code(
            "Follow the error's stack trace to the code, the record or the resource that fails."
        )
        return Advice("Fix the task error", measured, remedy, f"tasks fail with {name}")

    def _failing_executors(self) -> list[str]:
        """Those that ran every failed attempt, where chance would not have put them all there."""
        tasks, kept = self.stats.tasks, self.stats.rows
        codes = np.unique(tasks.executor.codes[self.rows])
        succeeded = kept[tasks.outcome[kept] == TaskOutcome.SUCCEEDED]
        task_count = len(np.unique(tasks.index[self.rows]))
        if task_count < _MIN_TASKS_TO_BLAME_EXECUTOR or not len(succeeded):
            return []
        share = np.isin(tasks.executor.codes[succeeded], codes).mean()
        if share**task_count > _CHANCE or len(codes) > _MAX_BLAMED_EXECUTORS:
            return []
        return [name for code in codes.tolist() if (name := tasks.executor.names[code])]

    def _exclude(self) -> Remedy:
        config = self.facts.run.config
        old_key, key = "spark.blacklist.enabled", "spark.excludeOnFailure.enabled"
        if config.is_before((2, 1)) or config.is_on(old_key):
            return Remedy()
        purpose = "so that Spark stops using an executor that keeps failing"
        return switch_on(config, old_key if config.is_before((3, 1)) else key, purpose)
