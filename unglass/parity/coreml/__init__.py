"""Saved Core ML packages, read and run without a Mac."""
