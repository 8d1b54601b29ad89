"""The dual-view diffusion model in PyTorch, and its checkpoints."""
