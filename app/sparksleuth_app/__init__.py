"""The Sparksleuth window. It has no public Python interface."""
