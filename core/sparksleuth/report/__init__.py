"""An `Analysis` as documents and tables."""
