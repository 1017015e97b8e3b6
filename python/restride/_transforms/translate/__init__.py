"""From a `Graph` to a program: builder calls where MLX means what NumPy does, else host calls."""
