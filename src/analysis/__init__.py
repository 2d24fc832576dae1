"""Questions about a graph that need no saved model: `inspect` and `compare`."""
