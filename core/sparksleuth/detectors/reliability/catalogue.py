"""This package's part of the catalogue."""

from sparksleuth.detectors.contract import AnyDetector

DETECTORS: tuple[AnyDetector, ...] = ()
