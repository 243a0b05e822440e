"""This package's part of the catalogue."""

from sparksleuth.detectors.contract import AnyDetector
from sparksleuth.detectors.stage import gc, skew, spill, straggler

DETECTORS: tuple[AnyDetector, ...] = (
    skew.DETECTOR,
    spill.DETECTOR,
    gc.DETECTOR,
    straggler.DETECTOR,
)
