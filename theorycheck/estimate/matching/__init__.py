"""Matching cumulants: the statistics, criterion, optimiser and tests that every fit shares."""
