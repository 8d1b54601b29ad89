"""Each layer's ranges and sensitivity, and the recipe that they lead to."""
