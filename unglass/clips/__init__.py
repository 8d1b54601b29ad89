"""Videos and bursts: reading them, finding their reflections, cleaning a frame, and doubling their rate."""
