"""Bundles compared with PyTorch, for agreement and for speed."""
