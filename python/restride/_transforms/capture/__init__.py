"""From MLX's lazy arrays to a `Graph`."""
