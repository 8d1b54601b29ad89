"""How well a model cleans photos whose truth is known."""
