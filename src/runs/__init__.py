"""The run folder, and every stored format of a model."""
