"""These tests run in .venvs/torch. An interpreter without PyTorch leaves them out."""

import importlib.util

import mlx.core as mx
import pytest

if importlib.util.find_spec("torch") is None:
    collect_ignore_glob = ["*.py"]


@pytest.fixture(autouse=True)
def seeded_and_unfused():
    """Each fused kernel costs a run of g++, so only the tests that ask for `fused` have them."""
    import torch

    torch.manual_seed(0)
    mx.disable_compile()
    yield
    mx.enable_compile()


@pytest.fixture
def fused(seeded_and_unfused, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # MLX's kernel cache is not safe to share
    mx.enable_compile()
