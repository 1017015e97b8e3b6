"""A recurrent model of words, with the Penn Treebank's vocabulary."""

import mlx.core as mx
import mlx.nn as nn

from .base import Problem, model, next_tokens


class WordModel(nn.Module):
    def __init__(self, vocabulary: int, width: int, depth: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(vocabulary, width)
        self.layers = [nn.GRU(width, width) for _ in range(depth)]
        self.head = nn.Linear(width, vocabulary)

    def __call__(self, tokens: mx.array) -> mx.array:
        x = self.embedding(tokens)
        for layer in self.layers:
            x = layer(x)
        return self.head(x)


@model(predicts_tokens=True)
def gru(small: bool, dtype: mx.Dtype) -> Problem:
    vocabulary, width, depth = (100, 32, 1) if small else (10000, 512, 2)
    network = WordModel(vocabulary, width, depth)
    network.set_dtype(dtype)
    batch, length = (4, 6) if small else (64, 100)
    return next_tokens(network, batch, length, vocabulary)
