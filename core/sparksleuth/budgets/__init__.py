"""Limits that a pipeline sets on a run."""
