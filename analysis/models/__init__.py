"""The mathematics, with no files and no plots.

For the two papers, read `Graph.joint` in graph.py, `uncertainty` in network_models.py, and induction.py.
quadrature.py and visit_counts.py only compute integrals and sums quickly, and can be skipped.
"""
