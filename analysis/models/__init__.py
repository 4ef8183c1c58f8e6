"""The two papers' mathematics, with no files. docs/code.md says where to start reading."""
