"""This package's part of the catalogue."""

from sparksleuth.detectors.application import incomplete_run
from sparksleuth.detectors.contract import AnyDetector

DETECTORS: tuple[AnyDetector, ...] = (incomplete_run.DETECTOR,)
