"""Where a job runs: the device and its memory, ModelArts, and several workers."""
