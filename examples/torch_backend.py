"""PyTorch code on MLX, through `torch.compile` and through `torch.export`.

Needs restride installed with its `torch` extra: python examples/torch_backend.py
"""

import mlx.core as mx
import torch

import restride.torch


class Stripes(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.linear = torch.nn.Linear(8, 8)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = self.linear(x)
        y[1:-1, ::2] += 1
        return y.roll(1, 0)


def main() -> None:
    model, x = Stripes(), torch.randn(6, 8)

    # Tensors in and out, with gradients. This needs no import of restride.
    compiled = torch.compile(model, backend="restride")
    got, wanted = (torch.autograd.grad(f(x).sum(), model.linear.weight) for f in (compiled, model))
    torch.testing.assert_close(got, wanted)

    # MLX arrays in and out, for any number of rows.
    rows = torch.export.Dim("rows", min=4)
    exported = torch.export.export(model, (x,), dynamic_shapes=({0: rows},))
    function = restride.torch.from_export(exported)
    print(function.source)
    print(function(mx.ones((100, 8))).shape)


if __name__ == "__main__":
    main()
