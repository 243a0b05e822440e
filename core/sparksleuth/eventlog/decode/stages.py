"""A job's start, and a stage's two events as rows of numbers. Nothing here is masked yet."""

import struct
from array import array
from operator import attrgetter

import msgspec
from msgspec import Struct

from sparksleuth.eventlog.decode import events
from sparksleuth.eventlog.decode.decoder import EventDecoder, Line, Record
from sparksleuth.eventlog.decode.task_rows import Numbering, StageKey
from sparksleuth.eventlog.decode.values import execution_id_of, whole_amount, whole_number

UNLOGGED = -2
"""In a row, for a number that its event lacks. Early versions log -1 for an unknown time."""
NO_TEXT = 0
ANNOUNCED, SUBMITTED, COMPLETED = range(3)
"""A row's `event`."""

# A row's numbers, in the order in which `_add_row` writes them.
STAGE_FIELDS = (
    *("event", "line", "stage_id", "attempt", "name", "declared_tasks", "submitted_ms"),
    *("parent_count", "completed_ms", "run_time_ms", "failure"),
    *("lineage", "execution_id", "profile_id", "is_barrier", "rdd_count", "source_count"),
)

_Texts = tuple[str | None, ...]
Lineage = tuple[str | None, _Texts, _Texts, _Texts]
"""The call stack, and the distinct names, call sites and scopes of the RDDs, the last first."""
NO_LINEAGE = (None, (), (), ())

_RUN_TIME_ACCUMULATOR = "internal.metrics.executorRunTime"
_NO_END = (UNLOGGED, UNLOGGED, NO_TEXT)
_NO_SUBMISSION = (0, UNLOGGED, 0, False, 0, 0)
_stage_id = attrgetter("stage_id")
_rdd_id = attrgetter("rdd_id")
_is_barrier = attrgetter("barrier")
_pack_row = struct.Struct(f"{len(STAGE_FIELDS)}q").pack
_decode_job = EventDecoder(events.JobStart).decode
_decode_properties = EventDecoder(events.JobStartProperties).decode
_decode_submitted = EventDecoder(events.StageSubmitted).decode
_decode_completed = EventDecoder(events.StageCompleted).decode
_decode_scope = msgspec.json.Decoder(events.RddScope).decode
_encode = msgspec.msgpack.Encoder().encode
announced_stages = msgspec.msgpack.Decoder(list[events.StageInfo]).decode


class StartedJob(Record):
    job_id: int
    submission_time: int | None
    stage_ids: tuple[int, ...]
    last_stage_name: str | None
    stage_names: _Texts
    """The distinct ones."""
    execution_id: int | None
    properties: events.JobStartProperties | None
    logged_properties: bytes
    """All of them, as JSON."""
    announcement: bytes
    """For `announced_stages`. It is needed only if a stage's own events are lost."""


class PersistedRdds(Record):
    """Of a stage that is submitted."""

    rdds: list[events.RddInfo]


class SqlValues(Record):
    """Of a stage that has ended."""

    stage_id: int
    attempt: int
    execution_id: int | None
    """From its submission, if that came before in the same chunk."""
    values: dict[int, int]
    """By accumulator id."""
    unset_ids: list[int]
    """Of the accumulators that it reported without a number."""


class StageRows(Struct, array_like=True):
    numbers: bytes
    """A 64-bit integer for each of `STAGE_FIELDS` and each event."""
    ids: bytes
    """Also 64-bit: each row's parent stages, its RDDs, and the RDDs whose shuffle it reads."""
    texts: list[str | None]
    """Which `name` and `failure` index."""
    lineages: list[Lineage]
    execution_ids: dict[StageKey, int]
    """Of the submitted stages that have one."""


def job_in(line: Line) -> StartedJob:
    event = _decode_job(line)
    infos, logged = event.stage_infos, bytes(event.properties)
    properties = None if logged == b"null" else _decode_properties(logged)
    return StartedJob(
        event.job_id,
        event.submission_time,
        event.stage_ids or tuple(map(_stage_id, infos)),
        max(infos, key=_stage_id).stage_name if infos else None,
        tuple({info.stage_name: None for info in infos}),
        execution_id_of(properties),
        properties,
        logged,
        _encode(infos),
    )


class _ScopeNames(dict[str | None, str | None]):
    """By scope, which the stages of one lineage share."""

    def __missing__(self, scope: str | None) -> str | None:
        try:
            name = _decode_scope(scope).name if scope else None
        except (msgspec.DecodeError, RecursionError):
            name = None
        self[scope] = name
        return name


class StagePacker:
    """Packs the events of one chunk. It gives back the parts that other collectors take."""

    def __init__(self) -> None:
        self._rows: list[bytes] = []
        self._ids: list[int] = []
        self._texts = Numbering[str | None]({None: NO_TEXT})
        self._lineages = Numbering[Lineage]({NO_LINEAGE: 0})
        self._execution_ids: dict[StageKey, int] = {}
        self._scope_names = _ScopeNames()

    def announce(self, info: events.StageInfo) -> None:
        self._add_row(ANNOUNCED, 0, info, None, *_NO_END, *_NO_SUBMISSION)

    def submit(self, line: Line, number: int) -> PersistedRdds | None:
        event = _decode_submitted(line)
        info, execution_id = event.stage_info, execution_id_of(event.properties)
        if execution_id is not None:
            self._execution_ids[info.stage_id, info.stage_attempt_id] = execution_id
        rdds = sorted(info.rdd_info, key=_rdd_id, reverse=True)
        ids = [rdd.rdd_id for rdd in rdds]
        parents = {each for rdd in rdds for each in rdd.parent_ids} if info.parent_ids else set()
        sources = parents.difference(ids)
        scope_names = self._scope_names
        lineage = (
            info.details,
            tuple({rdd.name: None for rdd in rdds}),
            tuple({rdd.callsite: None for rdd in rdds}) if execution_id is None else (),
            tuple({scope_names[rdd.scope]: None for rdd in rdds}),
        )
        self._add_row(
            SUBMITTED,
            number,
            info,
            info.submission_time,
            *_NO_END,
            self._lineages[lineage],
            _logged(execution_id),
            info.resource_profile_id,
            any(map(_is_barrier, rdds)),
            len(ids),
            len(sources),
        )
        self._ids += ids
        self._ids += sources
        persisted = [
            rdd
            for rdd in rdds
            if (level := rdd.storage_level) and (level.use_memory or level.use_disk)
        ]
        return PersistedRdds(persisted) if persisted else None

    def complete(self, line: Line, number: int) -> SqlValues | None:
        info = _decode_completed(line).stage_info
        key = info.stage_id, info.stage_attempt_id
        run_time_ms, sql = None, SqlValues(*key, self._execution_ids.get(key), {}, [])
        for accumulable in info.accumulables:
            if accumulable.metadata == "sql" and accumulable.id is not None:
                if (value := whole_number(accumulable.value)) is None:
                    sql.unset_ids.append(accumulable.id)
                else:
                    sql.values[accumulable.id] = value
            elif accumulable.name == _RUN_TIME_ACCUMULATOR:
                run_time_ms = whole_amount(accumulable.value)
        self._add_row(
            COMPLETED,
            number,
            info,
            info.submission_time,
            _logged(info.completion_time),
            _logged(run_time_ms),
            self._texts[info.failure_reason],
            *_NO_SUBMISSION,
        )
        return sql if sql.values or sql.unset_ids else None

    def rows(self) -> StageRows:
        return StageRows(
            b"".join(self._rows),
            array("q", self._ids).tobytes(),
            list(self._texts),
            list(self._lineages),
            self._execution_ids,
        )

    def _add_row(
        self,
        event: int,
        number: int,
        info: events.StageInfo,
        submitted_ms: int | None,
        *other_fields: int,
    ) -> None:
        self._rows.append(
            _pack_row(
                event,
                number,
                info.stage_id,
                info.stage_attempt_id,
                self._texts[info.stage_name or None],
                _logged(info.number_of_tasks),
                _logged(submitted_ms),
                len(info.parent_ids),
                *other_fields,
            )
        )
        self._ids += info.parent_ids


def _logged(number: int | None) -> int:
    return UNLOGGED if number is None else number
