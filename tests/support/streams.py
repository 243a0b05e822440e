"""Adds Structured Streaming's events to a synthetic log."""

from datetime import UTC, datetime

from tests.support.synthetic import EPOCH_MS

EVENT = "org.apache.spark.sql.streaming.StreamingQueryListener$Query"


def iso(ms):
    return datetime.fromtimestamp((EPOCH_MS + ms) / 1000, UTC).isoformat(timespec="milliseconds")


class Query:
    """Its source brings `rate` rows a second, and a batch takes all since the one before began."""

    def __init__(self, log, name="orders", *, rate=1000, query_id=None, run_id=None):
        self.log, self.rate = log, rate
        self.ids = {"id": query_id or f"{name}-id", "runId": run_id or f"{name}-run", "name": name}
        self.batch_id, self.now_ms, self._last_start_ms = 0, log.now_ms, log.now_ms - 1000
        log.add(EVENT + "StartedEvent", self.ids)

    def batch(self, ms, *, pause_ms=0, phase="addBatch", metrics=None, watermark_ms=None, **state):
        start_ms = self.now_ms + pause_ms
        rows = self.rate * (start_ms - self._last_start_ms) // 1000
        source = {
            "description": "KafkaV2[Subscribe[orders]]",
            "numInputRows": rows,
            "inputRowsPerSecond": self.rate,
            "processedRowsPerSecond": 1000 * rows / ms,
            "metrics": metrics or {},
        }
        progress = self.ids | {
            "timestamp": iso(start_ms),
            "batchId": self.batch_id,
            "durationMs": {"triggerExecution": ms, "addBatch": 0, phase: ms},
            "eventTime": {} if watermark_ms is None else {"watermark": iso(watermark_ms)},
            "stateOperators": [state] if state else [],
            "sources": [source],
        }
        self.batch_id, self._last_start_ms = self.batch_id + 1, start_ms
        self.log.now_ms = self.now_ms = start_ms + ms
        return self.log.add(EVENT + "ProgressEvent", {"progress": progress})["progress"]

    def batches(self, durations_ms, **given):
        for ms in durations_ms:
            self.batch(ms, **given)
        return self

    def end(self, exception=None):
        self.log.add(EVENT + "TerminatedEvent", self.ids | {"exception": exception})
        return self.log
