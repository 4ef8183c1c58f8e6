"""Before there are data: simulated people, the power of a design, and the search for a better one."""
