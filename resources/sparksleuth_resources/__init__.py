"""Files that ship with Sparksleuth."""
