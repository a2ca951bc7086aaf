"""Tasks, for `measure`, `size` and experiments."""
