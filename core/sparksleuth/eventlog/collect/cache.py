"""What each persisted RDD held at its fullest."""

import re
from typing import NamedTuple

from msgspec import Struct

from sparksleuth.eventlog.decode import events
from sparksleuth.eventlog.decode.stages import PersistedRdds
from sparksleuth.masking.masker import SecretMasker
from sparksleuth.model.stages import CachedRdd, StorageSource

_RDD_BLOCK = re.compile(r"rdd_(\d{1,10})_(\d{1,10})")


class _Stored(NamedTuple):
    partitions: int
    memory_bytes: int
    disk_bytes: int


_NOTHING = _Stored(0, 0, 0)


class _Blocks(Struct):
    """The resident blocks of one RDD."""

    copies: dict[int, dict[str, tuple[int, int]]] = {}
    """Memory and disk bytes, by partition and then executor."""
    memory_bytes: int = 0
    disk_bytes: int = 0
    peak: _Stored = _NOTHING

    def drop(self, partition: int, executor_id: str) -> None:
        holders = self.copies.get(partition, {})
        memory_bytes, disk_bytes = holders.pop(executor_id, (0, 0))
        self.memory_bytes -= memory_bytes
        self.disk_bytes -= disk_bytes
        if not holders:
            self.copies.pop(partition, None)

    def store(self, partition: int, executor_id: str, memory_bytes: int, disk_bytes: int) -> None:
        self.copies.setdefault(partition, {})[executor_id] = (memory_bytes, disk_bytes)
        self.memory_bytes += memory_bytes
        self.disk_bytes += disk_bytes
        if len(self.copies) >= self.peak.partitions:
            self.peak = _Stored(len(self.copies), self.memory_bytes, self.disk_bytes)


class _Rdd(Struct):
    level: events.StorageLevel
    name: str | None = None
    partitions: int | None = None
    declared: _Stored | None = None
    """From `RDD Info`, which Spark fills only before 2.3."""
    blocks: _Blocks | None = None


class CacheCollector:
    def __init__(self, masker: SecretMasker) -> None:
        self._masker = masker
        self._rdds: dict[int, _Rdd] = {}
        self.block_updates = 0

    def note_rdds(self, persisted: PersistedRdds) -> None:
        for info in persisted.rdds:
            level = info.storage_level
            assert level
            rdd = self._rdds[info.rdd_id] = self._rdds.get(info.rdd_id) or _Rdd(level)
            rdd.level = level
            rdd.name = self._masker.optional_text(info.name)
            rdd.partitions = info.number_of_partitions
            stored = info.number_of_cached_partitions, info.memory_size, info.disk_size
            if any(stored) and min(stored) >= 0:
                rdd.declared = _Stored(*stored)

    def update_block(self, event: events.BlockUpdated) -> None:
        self.block_updates += 1
        info = event.block_updated_info
        block = _RDD_BLOCK.fullmatch(info.block_id)
        if block is None:
            return
        rdd_id, partition = int(block[1]), int(block[2])
        level, executor_id = info.storage_level, info.block_manager_id.executor_id
        is_stored = level.use_memory or level.use_disk
        if not is_stored and rdd_id not in self._rdds:
            return
        rdd = self._rdds.setdefault(rdd_id, _Rdd(level))
        rdd.blocks = rdd.blocks or _Blocks()
        rdd.blocks.drop(partition, executor_id)
        if is_stored:
            # A block that moved to disk still reports the memory that it once took.
            memory_bytes = max(0, info.memory_size) if level.use_memory else 0
            disk_bytes = max(0, info.disk_size) if level.use_disk else 0
            rdd.blocks.store(partition, executor_id, memory_bytes, disk_bytes)

    def unpersist(self, event: events.UnpersistRdd) -> None:
        rdd = self._rdds.get(event.rdd_id)
        if rdd and rdd.blocks:
            rdd.blocks = _Blocks(peak=rdd.blocks.peak)

    def lose_executor(self, event: events.ExecutorRemoved) -> None:
        for rdd in self._rdds.values():
            if rdd.blocks:
                for partition in list(rdd.blocks.copies):
                    rdd.blocks.drop(partition, event.executor_id)

    def snapshot(self) -> tuple[CachedRdd, ...]:
        return tuple(_cached_rdd(rdd_id, self._rdds[rdd_id]) for rdd_id in sorted(self._rdds))


def _cached_rdd(rdd_id: int, rdd: _Rdd) -> CachedRdd:
    stored = rdd.blocks.peak if rdd.blocks else rdd.declared
    source = StorageSource.BLOCK_UPDATES if rdd.blocks else StorageSource.RDD_INFO
    return CachedRdd(
        id=rdd_id,
        name=rdd.name,
        uses_memory=rdd.level.use_memory,
        uses_disk=rdd.level.use_disk,
        partitions=rdd.partitions,
        source=source if stored else None,
        cached_partitions=stored.partitions if stored else None,
        memory_bytes=stored.memory_bytes if stored else None,
        disk_bytes=stored.disk_bytes if stored else None,
    )
