"""Finding reflections in clips."""
