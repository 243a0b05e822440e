"""A scan or a write handles many files that are too small to be worth opening."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from sparksleuth.facts import RunFacts
from sparksleuth.metrics.bands import WARNING_RUN_SHARE, Band
from sparksleuth.plans.identity import Level, identity
from sparksleuth.plans.scans import reads_listed_files
from sparksleuth.rules import cards
from sparksleuth.rules.contract import (
    MATERIAL_SHARE,
    BandPolicy,
    Context,
    Detector,
    Evidence,
    Family,
    FindingType,
    FixEffort,
    Observation,
    Scope,
    Thresholds,
)
from sparksleuth.rules.plan.index import NodePlace, needs_scan_metric
from sparksleuth.rules.plan.sites import (
    RepeatedSite,
    is_material,
    repeats_of,
    stages_of,
    task_time_ms,
)
from sparksleuth.rules.storage.file_advice import advice_on_files
from sparksleuth.rules.storage.file_costs import (
    FILE_CPU_MS,
    NO_OPENINGS,
    claim_of_fewer_files,
    openings_of,
)
from sparksleuth.rules.storage.file_sets import (
    Direction,
    FileSet,
    Layout,
    files_read,
    files_written,
    layout_of,
)
from sparksleuth.rules.storage.rdd_files import rdd_files
from sparksleuth.spark.operators import (
    FILE_BYTES_READ,
    FILES_READ,
    ScanSource,
    scan_source_of,
)
from sparksleuth.text.units import MIB, format_bytes, format_count, format_percent

# A round with fewer files than this needs them to keep its cores busy.
_FEWEST_FILES_PER_ROUND = 25
_SYMPTOMS = frozenset({"tinyTask", "straggler", "stageSlowness", "stageShape", "gc"})


class SmallFilesThresholds(Thresholds, frozen=True):
    min_files: float = 100
    max_avg_file_size_mb: float = 3
    repeated_task_time_share: float = MATERIAL_SHARE


class SmallFilesEvidence(Evidence, frozen=True):
    file_count: int
    direction: Direction
    node_name: str


def _card() -> cards.Card:
    found = cards.evidence_as(SmallFilesEvidence)
    columns = (
        cards.plan_site("Operator", lambda row: found(row).node_name),
        cards.words("Access", lambda row: found(row).direction.capitalize(), 5),
        cards.count("Files", lambda row: found(row).file_count, 8),
        cards.size("Mean size", cards.value),
    )
    return cards.Card(cards.table(*columns, cards.SAVING), counts=("place", "places"))


SMALL_FILES = FindingType(
    type="smallFiles",
    name="Small Files",
    tag="PLAN",
    family=Family.PLAN,
    description="A query read or wrote a great many small files.",
    action_label="Use fewer, larger files",
    generic_advice=(
        "Every file costs a listing, an open and a footer. Compact the data, and write it from "
        "fewer partitions."
    ),
    evidence_type=SmallFilesEvidence,
    discriminators=("direction", "nodeName"),
    id_slots={"direction": 5, "nodeName": 6},
    doc_anchor="#bottleneck-small-files",
    card=_card,
    source_file=__file__,
)


def _detect(context: Context, limits: SmallFilesThresholds) -> Iterator[Observation]:
    facts = context.facts
    fewest = min(limits.min_files, _FEWEST_FILES_PER_ROUND)
    small = (
        files
        for files in (*files_read(facts, fewest), *files_written(facts, fewest))
        if files.size_bytes < files.count * limits.max_avg_file_size_mb * MIB
    )
    for repeats in repeats_of(small, lambda files: identity(files.nodes[0], Level.ANY_NUMBERS)):
        counts = [files.count for files in repeats.sites]
        adds_up = sum(counts) > limits.min_files and is_material(
            min(sum(counts) * FILE_CPU_MS, task_time_ms(facts, repeats.stage_ids)),
            facts.task_time_ms,
            limits.repeated_task_time_share,
        )
        if adds_up or max(counts) > limits.min_files:
            layout = layout_of(facts, repeats.worst)
            if 2 * layout.fewest_files <= repeats.worst.count:
                yield _observe(facts, repeats, layout)
    for found in rdd_files(facts, limits.min_files):
        if found.mean_bytes < limits.max_avg_file_size_mb * MIB:
            yield Observation(
                kind=SMALL_FILES,
                metric="avgFileSizeBytes",
                value=found.mean_bytes,
                band=Band.WARNING,
                stage_ids=tuple(stats.id for stats in found.readers),
                evidence=SmallFilesEvidence(found.file_count, "read", found.call),
                claim=found.claim(facts),
                replaces=frozenset({"tinyTask"}),
                build_advice=found.advice,
            )


def _observe(facts: RunFacts, repeats: RepeatedSite[FileSet], layout: Layout) -> Observation:
    files = repeats.worst
    rounds = [files, *(each for each in repeats.sites if each is not files)]
    openings = openings_of(facts, rounds) if files.direction == "read" else NO_OPENINGS
    claim = claim_of_fewer_files(facts, rounds, layout, openings)
    seen = repeats.observe(
        SMALL_FILES,
        "avgFileSizeBytes",
        Band.WARNING,
        SmallFilesEvidence(files.count, files.direction, files.nodes[0].name),
        partial(advice_on_files, facts, files, layout),
        claim=claim,
    )
    removed_ms = sum(stage.removed_work_ms for stage in claim.stages)
    # More tasks than files come from a setting, which compacting would not change.
    explains_tasks = 2 * removed_ms >= task_time_ms(facts, repeats.stage_ids) and (
        sum(stats.task_count for stats in stages_of(facts, files.stage_ids)) <= 2 * files.count
    )
    seen = replace(seen, replaces=_SYMPTOMS if explains_tasks else frozenset())
    if not is_material(openings.spans.total_ms, facts.run.duration_ms, WARNING_RUN_SHARE):
        return seen
    stage_ids = tuple(sorted({*seen.stage_ids, *openings.stage_ids}))
    return replace(seen, stage_ids=stage_ids, replaces=seen.replaces | {"discovery"})


def _lacks_file_sizes(place: NodePlace) -> bool:
    if (
        not reads_listed_files(place.node)
        and scan_source_of(place.node.name) is not ScanSource.HIVE
    ):
        return False
    return not (place.has_metric(FILES_READ) and place.has_metric(FILE_BYTES_READ))


def _summarize(_kind: FindingType, limits: SmallFilesThresholds) -> str:
    return (
        f"A scan or write handles over {format_count(limits.min_files)} files that average under "
        f"{format_bytes(limits.max_avg_file_size_mb * MIB)}, at once or, if that takes "
        f"{format_percent(100 * limits.repeated_task_time_share, 3)} of the task time, in a loop."
    )


DETECTOR = Detector(
    type=SMALL_FILES.type,
    emits=(SMALL_FILES,),
    scope=Scope.SQL,
    fix_effort=FixEffort.CONFIG,
    band_policy=BandPolicy.DERIVED,
    version=3,
    thresholds_type=SmallFilesThresholds,
    detect=_detect,
    summarize=_summarize,
    blind_spot=needs_scan_metric(
        "the number and size of the files of every scan", _lacks_file_sizes
    ),
)
