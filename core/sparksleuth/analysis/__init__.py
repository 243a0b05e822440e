"""Runs the catalogue, then suppresses, prices, bands and ranks what it found."""
