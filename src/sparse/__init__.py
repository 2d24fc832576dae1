"""The operators that differ between devices: the sparse product and its companions, and the blocks they work on."""
