"""Quadrature, dynamic programs and batching. The models can be read without this folder."""
