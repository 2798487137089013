"""Moments, tests, intervals and scales, for all the packages above."""
