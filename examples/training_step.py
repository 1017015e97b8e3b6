"""A training step in which `restride` stands where `mx` and `nn` would."""

import mlx.core as mx
import mlx.nn as nn
import mlx.optimizers as optimizers

import restride

mx.random.seed(0)
model = nn.Sequential(nn.Embedding(16, 8), nn.Linear(8, 16, bias=False))
optimizer = optimizers.SGD(learning_rate=1.0)
state = [model.state, optimizer.state]


def loss(tokens: mx.array) -> mx.array:
    # Only the last position is read, so restride computes logits for no other.
    logits = model(tokens[:, :-1])[:, -1]
    return nn.losses.cross_entropy(logits, tokens[:, -1], reduction="mean")


@restride.compile(inputs=state, outputs=state, strict=True)
def step(tokens: mx.array) -> mx.array:
    value, gradients = restride.nn.value_and_grad(model, loss)(tokens)
    optimizer.update(model, gradients)
    result: mx.array = value
    return result


counting = (mx.arange(16)[:, None] + mx.arange(5)) % 16
for number in range(101):
    value = step(counting)
    mx.eval(value, state)
    if number % 50 == 0:
        print(f"step {number}: loss {value.item():.2f}")
