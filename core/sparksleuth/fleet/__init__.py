"""A whole folder of logs: a row for each, the recurring jobs, and the costliest causes."""
