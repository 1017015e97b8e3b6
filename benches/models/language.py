"""Language models of mlx-lm, with the widths of published ones."""

import importlib
from typing import Any

import mlx.core as mx
import mlx.nn as nn
from mlx.utils import tree_unflatten

from .base import Problem, model, next_tokens


def from_config(model_type: str, dtype: mx.Dtype, **config: Any) -> Any:
    # Imported here, so that the other models run without mlx-lm.
    architecture = importlib.import_module(f"mlx_lm.models.{model_type}")
    arguments = architecture.ModelArgs.from_dict({"model_type": model_type, **config})
    network = architecture.Model(arguments)
    network.set_dtype(dtype)
    return network


@model("bfloat16", predicts_tokens=True)
def experts(small: bool, dtype: mx.Dtype) -> Problem:
    """Qwen3's mixture of experts, with about 50 million weights in a layer."""
    width, vocabulary = (64, 256) if small else (1024, 32000)
    network = from_config(
        "qwen3_moe",
        dtype,
        hidden_size=width,
        num_hidden_layers=1 if small else 4,
        intermediate_size=4 * width,
        moe_intermediate_size=width // 2,
        num_experts=4 if small else 32,
        num_experts_per_tok=2 if small else 8,
        decoder_sparse_step=1,
        mlp_only_layers=[],
        norm_topk_prob=True,
        num_attention_heads=16,
        num_key_value_heads=8,
        head_dim=width // 16,
        rms_norm_eps=1e-6,
        rope_theta=1e6,
        max_position_embeddings=4096,
        tie_word_embeddings=True,
        vocab_size=vocabulary,
    )
    batch, length = (2, 16) if small else (4, 512)
    return next_tokens(network, batch, length, vocabulary)


def add_adapters(layer: Any) -> None:
    adapter = importlib.import_module("mlx_lm.tuner.lora").LoRALinear
    adapters = [
        (name, adapter.from_base(module, r=8))
        for name, module in layer.named_modules()
        if isinstance(module, nn.QuantizedLinear)
    ]
    # As after some training. With the zeros that it starts from, lora_a has no gradient to check.
    for _, module in adapters:
        module.lora_b = 1e-3 * mx.random.normal(module.lora_b.shape)
    layer.update_modules(tree_unflatten(adapters))


@model("bfloat16", predicts_tokens=True)
def lora(small: bool, dtype: mx.Dtype) -> Problem:
    """TinyLlama in 4 bits, with an adapter on each projection."""
    vocabulary = 256 if small else 32000
    network = from_config(
        "llama",
        dtype,
        hidden_size=64 if small else 2048,
        intermediate_size=128 if small else 5632,
        num_hidden_layers=1 if small else 6,
        num_attention_heads=4 if small else 32,
        num_key_value_heads=2 if small else 4,
        rms_norm_eps=1e-5,
        tie_word_embeddings=False,
        vocab_size=vocabulary,
    )
    nn.quantize(network, group_size=64, bits=4)
    network.freeze()
    for layer in network.layers:
        add_adapters(layer)
    batch, length = (2, 16) if small else (4, 512)
    return next_tokens(network, batch, length, vocabulary)


@model("bfloat16", predicts_tokens=True)
def mamba(small: bool, dtype: mx.Dtype) -> Problem:
    """Mamba-130M. mlx-lm unrolls its scan, so the graph grows with the length."""
    width, vocabulary = (32, 256) if small else (768, 50280)
    network = from_config(
        "mamba",
        dtype,
        hidden_size=width,
        intermediate_size=2 * width,
        num_hidden_layers=1 if small else 2,
        state_size=16,
        conv_kernel=4,
        time_step_rank="auto",
        use_bias=False,
        use_conv_bias=True,
        vocab_size=vocabulary,
    )
    batch, length = (2, 6) if small else (16, 128)
    return next_tokens(network, batch, length, vocabulary)


@model("bfloat16", predicts_tokens=True, by_default=False)
def smollm2(small: bool, dtype: mx.Dtype) -> Problem:
    """SmolLM2-135M, with all its layers at either size."""
    network = from_config(
        "llama",
        dtype,
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=30,
        num_attention_heads=9,
        num_key_value_heads=3,
        rms_norm_eps=1e-5,
        rope_theta=100000,
        tie_word_embeddings=True,
        vocab_size=49152,
    )
    batch, length = (1, 16) if small else (4, 512)
    return next_tokens(network, batch, length, 49152)


@model("bfloat16", predicts_tokens=True, by_default=False)
def gpt2(small: bool, dtype: mx.Dtype) -> Problem:
    """GPT-2, with all its layers at either size."""
    network = from_config(
        "gpt2",
        dtype,
        n_embd=768,
        n_head=12,
        n_layer=12,
        n_ctx=1024,
        n_positions=1024,
        layer_norm_epsilon=1e-5,
        vocab_size=50257,
    )
    batch, length = (1, 16) if small else (4, 512)
    return next_tokens(network, batch, length, 50257)
