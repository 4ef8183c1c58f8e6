"""All that differs between studies of networks and studies of 2x2 tables."""
