"""The report of a fit: its sentences, figures and tables."""
