"""A case on disk to an immutable value, repaired where it has one meaning, and back to files."""
