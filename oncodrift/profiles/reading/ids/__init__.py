"""The third step: the ids of a matrix as genes, through maps where they are probes."""
