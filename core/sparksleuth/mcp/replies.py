"""What the tools' results share."""

from dataclasses import dataclass

from sparksleuth.mcp.fitting import Cut
from sparksleuth.report.base import Model, Omittable
from sparksleuth.report.schema import TunedThreshold

TunedThresholds = Omittable[dict[str, dict[str, TunedThreshold]]]


class Cuttable(Model):
    """Both members are added to a reply that had to be cut."""

    cuts: Omittable[list[Cut]] = None
    cut_advice: Omittable[str] = None


class RunReply(Model):
    run_id: str
    tuned_thresholds: TunedThresholds = None


class Failure(Model):
    code: str


@dataclass(frozen=True)
class WithMarkdown:
    result: Model
    markdown: str
