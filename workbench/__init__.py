"""Tools to fit your own experiment with the models of `analysis`, and to rebuild the figures."""
