"""What serves one paper or one bundled data set."""
