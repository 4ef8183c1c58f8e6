"""Fits, comparison, effects and recovery. Knows the models through one interface."""
