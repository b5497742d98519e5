"""LatentUCB's model."""
