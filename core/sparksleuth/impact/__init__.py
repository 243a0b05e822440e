"""Figures derived from a `Run`, and the pricing of claims in run time."""
