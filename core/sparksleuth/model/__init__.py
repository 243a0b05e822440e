"""What a log says, as immutable values. `None` always means that the log does not say."""
