"""Reasons, shared by several detectors, why a log cannot clear a check."""

from collections.abc import Callable

from sparksleuth.impact.facts import RunFacts
from sparksleuth.model.tasks import Measure, Tasks


def needs_task_metric(
    name: str, measure: Callable[[Tasks], Measure]
) -> Callable[[RunFacts], str | None]:
    def blind_spot(facts: RunFacts) -> str | None:
        if measure(facts.run.tasks).known.any():
            return None
        return f"No task in this log reports {name}."

    return blind_spot


needs_task_times = needs_task_metric("its start and end", lambda tasks: tasks.duration_ms)
