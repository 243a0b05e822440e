"""Sparksleuth's environment variables."""

import os


def variable(name: str) -> str:
    """`SPARKSLEUTH_<name>`, or what pipelines written for SparkForensics set. Empty if unset."""
    return os.environ.get(f"SPARKSLEUTH_{name}") or os.environ.get(f"SPARKFORENSICS_{name}", "")
