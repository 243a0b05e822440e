"""Which tone each task has, and what the tones mean."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sparksleuth.impact.task_profile import lost_its_output
from sparksleuth.model.tasks import LOCALITY_LEVELS, TaskOutcome, Tasks
from sparksleuth_app.theme.tones import STAGE_TONES, Tone

Tones = NDArray[np.uint8]
_LOCALITY_TONES = dict(
    zip(LOCALITY_LEVELS, (Tone.GREEN, Tone.CYAN, Tone.AMBER, Tone.SLATE, Tone.VIOLET), strict=True)
)
_RESULTS = {
    Tone.SLATE: "Succeeded",
    Tone.VIOLET: "Speculative copy that won",
    Tone.AMBER: "Output lost",
    Tone.GREY: "Killed",
}


class ColorBy(StrEnum):
    STAGE = "Stage"
    RESULT = "Result"
    LOCALITY = "Locality"


class Meaning(NamedTuple):
    tones: tuple[Tone, ...]
    label: str


class Coloring(NamedTuple):
    tones: Tones
    """For each row of `Run.tasks`."""
    legend: list[Meaning]
    """Of the tones that occur."""


def coloring_of(tasks: Tasks, color_by: ColorBy) -> Coloring:
    """A failed task is red in all of them."""
    if color_by is ColorBy.STAGE:
        tones, labels = (tasks.stage_row % STAGE_TONES).astype(np.uint8), {}
    elif color_by is ColorBy.RESULT:
        tones, labels = np.full(len(tasks), Tone.SLATE, np.uint8), _RESULTS
        tones[tasks.speculative] = Tone.VIOLET
        tones[lost_its_output(tasks)] = Tone.AMBER
        tones[tasks.outcome == TaskOutcome.KILLED] = Tone.GREY
    else:
        by_code = [_LOCALITY_TONES.get(name or "", Tone.GREY) for name in tasks.locality.names]
        tones = np.array(by_code, np.uint8)[tasks.locality.codes]
        labels = {tone: level for level, tone in _LOCALITY_TONES.items()} | {Tone.GREY: "Unknown"}
    tones[tasks.outcome == TaskOutcome.FAILED] = Tone.RED
    legend = [
        Meaning((tone,), label)
        for tone, label in (labels | {Tone.RED: "Failed"}).items()
        if (tones == tone.value).any()
    ]
    if color_by is ColorBy.STAGE and len(tasks):
        legend.insert(0, Meaning(tuple(Tone)[:STAGE_TONES], "As its stage"))
    return Coloring(tones, legend)
