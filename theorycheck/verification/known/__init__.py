"""Rechecks the answers on a known graph: rivals, case splits, formulas and remedies."""
