"""Where a job runs: the device, and the ModelArts platform."""
