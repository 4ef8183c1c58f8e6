"""Plots, tables, the claims ledger, and saving them."""
