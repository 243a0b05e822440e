"""How far a load has come, and how long it may still take."""

import math
from collections import deque
from dataclasses import dataclass

_SHORTEST_SAMPLE_S = 0.5
_SAMPLES_KEPT = 100


@dataclass(frozen=True)
class LoadStatus:
    read_bytes: int
    total_bytes: int
    left_s: float | None

    @property
    def fraction(self) -> float:
        return min(1.0, self.read_bytes / self.total_bytes) if self.total_bytes else 1.0

    @property
    def time_left_text(self) -> str:
        if self.fraction == 1:
            return "Analyzing…"
        if self.left_s is None:
            return "Estimating the time left…"
        if self.left_s < 90:
            return f"About {max(1, math.ceil(self.left_s))} s left"
        return f"About {round(self.left_s / 60)} min left"


class Pace:
    """Estimates from recent samples only, as parts of one log read at different speeds."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, int]] = deque(maxlen=_SAMPLES_KEPT)

    def status(self, read_bytes: int, total_bytes: int, now_s: float) -> LoadStatus:
        self._samples.append((now_s, read_bytes))
        then_s, then_bytes = self._samples[0]
        left_s = None
        if now_s - then_s >= _SHORTEST_SAMPLE_S and read_bytes > then_bytes:
            left_s = (total_bytes - read_bytes) * (now_s - then_s) / (read_bytes - then_bytes)
        return LoadStatus(read_bytes, total_bytes, left_s)
