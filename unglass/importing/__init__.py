"""A dual-view U-Net that was trained elsewhere, made into a checkpoint."""
