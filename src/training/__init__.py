"""From a data set and settings to trained weights."""
