"""The Executors page."""
