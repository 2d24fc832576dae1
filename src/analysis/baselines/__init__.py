"""The simpler methods that `compare` sets beside the GCN."""
