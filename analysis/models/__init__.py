"""The mathematics: no files, no plots."""
