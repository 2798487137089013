"""Samples that are of no one known subtype: unnamed groups, and mixtures."""
