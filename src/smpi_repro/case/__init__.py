"""A case on disk to an immutable value, mended where it has one meaning, and back to files."""
