"""Parses arguments and prints results, nothing else."""
