"""Limits of the phones' hardware, which export, verification and inspection must agree on."""

FP16_MAX = 65504.0
LARGEST_PIECE = 10**9  # bytes of weights that iOS loads for the Neural Engine
MAX_VIEW_COUNT = 8
