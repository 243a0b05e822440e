"""This package's part of the catalogue."""

from sparksleuth.detectors.contract import AnyDetector
from sparksleuth.detectors.reliability import slow_host

DETECTORS: tuple[AnyDetector, ...] = (slow_host.DETECTOR,)
