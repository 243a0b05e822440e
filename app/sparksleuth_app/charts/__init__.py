"""Small charts. They draw figures that the core computed."""
