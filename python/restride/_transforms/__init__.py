"""`compile`, `grad` and `value_and_grad`: MLX's function transforms, through the optimizer.

Each runs the user's function under MLX's own transform, reads the lazy graph of the results
(`capture`), turns it into a program (`translate`), and puts the optimized program's results in
their place. Where that fails, the results that MLX made are still there to fall back on.
"""
