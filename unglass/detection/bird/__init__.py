"""BIRD, from Ahmed, Pitié and Kokaram, "Reflection Detection in Image Sequences" (CVPR 2011)."""
