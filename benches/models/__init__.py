"""Whole models as people write them in MLX, each with random weights and a batch of random data."""

from . import gru, language, messages, resnet, swin, unet
from .base import REGISTRY, Model, Problem

__all__ = ["REGISTRY", "Model", "Problem", "gru", "language", "messages", "resnet", "swin", "unet"]
