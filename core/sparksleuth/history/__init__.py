"""Fetches event logs from a Spark History Server."""
