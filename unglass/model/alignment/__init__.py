"""Geometry without training: both layers' motion, and what it reveals of the reflection. One pair at a time."""
