"""From what a phone records of its motion to the pose between two photos."""
