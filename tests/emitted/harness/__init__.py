"""Runs restride, and then the Python that it emits, on real MLX."""
