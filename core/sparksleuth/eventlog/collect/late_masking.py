"""Masks again what was read before the log told of one of the job's patterns or secrets."""

from dataclasses import replace
from typing import TypeVar

from msgspec import Struct, structs

from sparksleuth.masking.masker import SecretMasker
from sparksleuth.model.run import Run
from sparksleuth.model.stages import StageCode

_Record = TypeVar("_Record", bound=Struct)


def masked_again(run: Run, masker: SecretMasker) -> Run:
    """But for its queries. Their collector knows which of the many plans need it."""

    def again(record: _Record, *fields: str) -> _Record:
        changes: dict[str, object] = {}
        for name in fields:
            if texts := getattr(record, name):
                is_one = isinstance(texts, str)
                changes[name] = masker.text(texts) if is_one else tuple(map(masker.text, texts))
        return structs.replace(record, **changes)

    def each(records: tuple[_Record, ...], *fields: str) -> tuple[_Record, ...]:
        return tuple(again(record, *fields) for record in records)

    stages = run.stage_columns
    codes = each(stages.codes, *StageCode.__struct_fields__)
    reasons = {row: masker.text(reason) for row, reason in stages.failure_reasons.items()}
    failures = each(run.tasks.failures, "message", "loss_reason", "trace", "stack_excerpt")
    return replace(
        run,
        app=again(run.app, "name", "user"),
        spark_properties=masker.properties_again(run.spark_properties),
        system_properties=masker.properties_again(run.system_properties),
        jvm_information={key: masker.text(value) for key, value in run.jvm_information.items()},
        jobs=each(
            run.jobs, "description", "group", "tags", "call_site", "exception", "exception_frames"
        ),
        stage_columns=replace(stages, codes=codes, failure_reasons=reasons),
        tasks=replace(run.tasks, failures=failures),
        executors=tuple(
            structs.replace(one, log_urls=tuple((n, masker.text(url)) for n, url in one.log_urls))
            for one in each(run.executors, "removal_reason")
        ),
        cached_rdds=each(run.cached_rdds, "name"),
        streams=each(run.streams, "name", "exception"),
        logged_errors=each(run.logged_errors, "message"),
    )
