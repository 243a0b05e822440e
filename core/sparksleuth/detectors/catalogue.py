"""Every detector, in the order in which reports list them."""

from sparksleuth.detectors import gc, incomplete_run, skew, spill, straggler
from sparksleuth.detectors.contract import AnyDetector, FindingType

CATALOGUE: tuple[AnyDetector, ...] = (
    skew.DETECTOR,
    spill.DETECTOR,
    gc.DETECTOR,
    straggler.DETECTOR,
    incomplete_run.DETECTOR,
)

CARD_ORDER: tuple[FindingType, ...] = tuple(
    sorted(
        (kind for detector in sorted(CATALOGUE, key=lambda d: d.order) for kind in detector.emits),
        key=lambda kind: kind.is_reference,
    )
)
"""The order in which a person meets the types: those that ask for a change come first."""
