"""Pair synthesis and the two-stage curriculum."""
