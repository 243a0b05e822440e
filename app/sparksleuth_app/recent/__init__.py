"""Recent files, and the stored runs that let them reopen at once."""
