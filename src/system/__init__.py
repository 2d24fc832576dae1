"""What any program needs from its machine: atomic writes, signals, progress and mapped arrays."""
