"""Drawing, reading and checking a split, and the guard against columns that give the label away."""
