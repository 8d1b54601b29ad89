"""Photos, poses, bundles and the stage runner. Never imports torch."""
