"""The run store: parsed runs, kept in memory and on disk under their source's identity."""
