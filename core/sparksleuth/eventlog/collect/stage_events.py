"""The events of all stages as one table in the log's order, and each attempt's among them."""

from collections.abc import Collection, Mapping
from itertools import chain

import numpy as np

from sparksleuth.eventlog.decode.stages import COMPLETED, NO_TEXT, SUBMITTED, UNLOGGED
from sparksleuth.eventlog.decode.task_rows import StageKey
from sparksleuth.model.id_lists import IdLists
from sparksleuth.model.tasks import Flags, Ints, Measure, Rows

NO_EVENT = -1
_ATTEMPT_BITS = 31
_ID_COUNTS = ("parent_count", "rdd_count", "source_count")


def key_numbers(keys: Collection[StageKey]) -> Ints:
    """One number for each, in the order of stage and then attempt."""
    pairs = np.fromiter(chain.from_iterable(keys), np.int64, 2 * len(keys)).reshape(-1, 2)
    return _joined(*pairs.T)


def _joined(ids: Ints, attempts: Ints) -> Ints:
    return ids << _ATTEMPT_BITS | attempts


def ids_and_attempts(numbers: Ints) -> tuple[Ints, Ints]:
    return numbers >> _ATTEMPT_BITS, numbers & (1 << _ATTEMPT_BITS) - 1


class StageEvents:
    """A "choice" is an array with one event's row, or `NO_EVENT`, for each of some attempts."""

    def __init__(self, columns: Mapping[str, Ints], ids: Ints) -> None:
        self._columns = columns
        self._ids = ids
        self.is_submission: Flags = self["event"] == SUBMITTED
        self.is_completion: Flags = self["event"] == COMPLETED
        numbers = _joined(self["stage_id"], self["attempt"])
        self.keys, self._attempt_of_event = np.unique(numbers, return_inverse=True)
        """Of all attempts, as `key_numbers`."""
        self.first_completions = self._first(self.is_completion)
        # Parts that were joined out of order can put a submission after its end.
        is_in_time = self.is_submission & self._come_before(self.first_completions)
        self.starts = self.last(
            is_in_time | self.is_completion & (self["submitted_ms"] != UNLOGGED)
        )
        """The events that tell when each attempt was submitted."""

    def __getitem__(self, field: str) -> Ints:
        return self._columns[field]

    def last(self, marks: Flags) -> Rows:
        """Chooses for all attempts."""
        choice = np.full(len(self.keys), NO_EVENT)
        np.maximum.at(choice, self._attempt_of_event[marks], np.flatnonzero(marks))
        return choice

    def _first(self, marks: Flags) -> Rows:
        choice = self.last(marks)
        np.minimum.at(choice, self._attempt_of_event[marks], np.flatnonzero(marks))
        return choice

    def _come_before(self, choice: Rows) -> Flags:
        """By event. The choice is for all attempts, and all events come before `NO_EVENT`."""
        limits = choice[self._attempt_of_event]
        marks: Flags = (limits == NO_EVENT) | (np.arange(len(limits)) < limits)
        return marks

    def have_run(self, keys_with_tasks: Ints) -> Flags:
        """By attempt. Spark completes a stage with nothing left to compute without starting it."""
        completion = self.last(self.is_completion)
        is_started = self.measure("submitted_ms", self.starts).known
        is_open = (self.starts != NO_EVENT) & (completion == NO_EVENT)
        marks: Flags = is_started | is_open | (self.numbers("failure", completion) != NO_TEXT)
        marks[self.keys.searchsorted(keys_with_tasks)] = True
        return marks

    def numbers(self, field: str, choice: Rows) -> Ints:
        """0 for `NO_EVENT`."""
        return np.where(choice == NO_EVENT, 0, self[field][choice])

    def measure(self, field: str, choice: Rows) -> Measure:
        values = np.where(choice == NO_EVENT, UNLOGGED, self[field][choice])
        return Measure.where(values >= 0, values)

    def id_lists(self, count_field: str, choice: Rows) -> IdLists:
        counts = [self[field] for field in _ID_COUNTS]
        sizes = np.add.reduce(counts)
        starts = sizes.cumsum() - sizes + sum(counts[: _ID_COUNTS.index(count_field)])
        return IdLists.cut_from(self._ids, starts[choice], self.numbers(count_field, choice))

    def latest_ms_before(self, lines: Ints) -> Ints:
        """Of any stage's start or end, or 0."""
        latest_ms = np.append(0, np.maximum.accumulate(self._times_ms()))
        return latest_ms[np.maximum.accumulate(self["line"]).searchsorted(lines)]

    def step_back_ms(self) -> int:
        """One thread stamps and logs all starts and ends of stages, so their times only rise."""
        times_ms, ids = self._times_ms(), self["stage_id"]
        # Parts that were joined out of order go back in time too, but to older stages.
        is_newest = ids[1:] > np.maximum.accumulate(ids)[:-1]
        counts = is_newest & self.is_submission[1:] & (times_ms[1:] > 0)
        steps_ms = np.maximum.accumulate(times_ms)[:-1] - times_ms[1:]
        return int(steps_ms.max(initial=0, where=counts))

    def _times_ms(self) -> Ints:
        return np.where(self.is_completion, self["completed_ms"], self["submitted_ms"]).clip(0)
