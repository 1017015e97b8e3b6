"""Whole models against eager PyTorch."""

import torch
import transformers
from torch.export import Dim
from torch_support import assert_same, call, compiled, placement

from restride.torch import from_export

CLOSE = {"rtol": 1e-4, "atol": 1e-4}


def small_llama():
    config = transformers.LlamaConfig(
        vocab_size=100,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
    )
    return transformers.LlamaForCausalLM(config).eval()


def check_at_lengths(model, lengths, **tolerances):
    def tokens(length):
        return torch.randint(model.config.vocab_size, (1, length))

    dynamic = {"input_ids": {1: Dim("length", max=1024)}, "use_cache": None}
    exported = torch.export.export(
        model, (tokens(8),), {"use_cache": False}, dynamic_shapes=dynamic
    )
    function = from_export(exported)
    for ids in map(tokens, lengths):
        got = call(function, ids, use_cache=False).logits
        assert_same(got, model(ids, use_cache=False).logits, **tolerances)


def test_pretrained_distilgpt2_at_two_lengths_from_one_export():
    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").eval()
    check_at_lengths(model, [5, 23], rtol=1e-4, atol=1e-3)


def test_llama_from_one_export():
    check_at_lengths(small_llama(), [1, 5, 23], **CLOSE)


def test_a_training_step_of_llama():
    model, ids = small_llama(), torch.randint(100, (2, 7))

    def step(run):
        loss = run(ids, labels=ids, use_cache=False).loss
        return loss, torch.autograd.grad(loss, list(model.parameters()))

    wanted = step(model)
    with placement() as (regions, others):
        assert_same(step(compiled(model)), wanted, **CLOSE)
    assert (len(regions), others) == (2, set())


def test_swin():
    config = transformers.SwinConfig(
        image_size=40, patch_size=2, embed_dim=8, depths=[2, 2], num_heads=[2, 2], window_size=4
    )
    model, images = (
        transformers.SwinForImageClassification(config).eval(),
        torch.randn(2, 3, 40, 40),
    )
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.5)  # the position biases start as zeros
    function = from_export(torch.export.export(model, (images,)))
    assert_same(call(function, images).logits, model(images).logits, **CLOSE)


def test_a_convolutional_network_with_dynamic_images():
    nn = torch.nn
    model = nn.Sequential(
        nn.Conv2d(3, 4, 3, stride=2, padding=1),
        nn.BatchNorm2d(4),
        nn.MaxPool2d(3, 2, 1),
        nn.ConvTranspose2d(4, 6, 3, stride=2, padding=1, groups=2),
        nn.GroupNorm(2, 6),
        nn.ReLU(),
        nn.AvgPool2d(2, padding=1, count_include_pad=False),
        nn.AdaptiveAvgPool2d(1),
    ).eval()
    dynamic = ({2: Dim.DYNAMIC, 3: Dim.DYNAMIC},)
    exported = torch.export.export(model, (torch.randn(2, 3, 24, 32),), dynamic_shapes=dynamic)
    images = torch.randn(2, 3, 29, 21)
    assert_same(call(from_export(exported), images), model(images), **CLOSE)
