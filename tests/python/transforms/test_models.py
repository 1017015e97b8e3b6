"""Language models of mlx-lm, with no fallback.

They are small and random, unless RESTRIDE_PRETRAINED is set: then the real ones are downloaded.
"""

import logging
import os

import mlx.core as mx
import mlx.nn as nn
import mlx.optimizers as optimizers
import mlx_lm
import pytest
from graphs import assert_close
from mlx.utils import tree_map
from mlx_lm.models import gpt2, llama
from mlx_lm.tuner import trainer
from mlx_lm.tuner.callbacks import TrainingCallback
from mlx_lm.tuner.utils import linear_to_lora_layers

import restride

PROMPT = "The capital of France is Paris, and the capital of"
SMOLLM2, GPT2 = "HuggingFaceTB/SmolLM2-135M-Instruct", "openai-community/gpt2"


def small(name):
    mx.random.seed(0)
    if name == GPT2:
        return gpt2.Model(gpt2.ModelArgs("gpt2", 32, 64, 4, 2, 32, 1e-5, 100))
    return llama.Model(llama.ModelArgs("llama", 64, 2, 128, 4, 1e-5, 100, num_key_value_heads=2))


def loaded(name):
    if os.environ.get("RESTRIDE_PRETRAINED"):
        model, tokenizer = mlx_lm.load(name)
        model.set_dtype(mx.float32)
        tokens = tokenizer.encode(PROMPT)
    else:
        model, tokens = small(name), [5, 17, 5, 99, 0, 42, 8, 17]
    mx.eval(model.parameters())
    return model, tokens


@pytest.fixture(params=[SMOLLM2, GPT2], ids=["llama", "gpt2"])
def model_and_tokens(request):
    model, tokens = loaded(request.param)
    return model, mx.array([tokens])


def as_written(function, *args):
    mx.disable_compile()
    try:
        return function(*args)
    finally:
        mx.enable_compile()


def test_logits(model_and_tokens):
    model, tokens = model_and_tokens
    assert_close(restride.compile(model)(tokens), as_written(model, tokens), 1e-3)


def test_greedy_tokens(model_and_tokens):
    model, tokens = model_and_tokens

    def extend(tokens):
        return mx.concatenate([tokens, model(tokens)[:, -1].argmax(-1, keepdims=True)], 1)

    def generate(step):
        text = tokens.astype(mx.uint32)
        for _ in range(3):
            text = step(text)
        return text.tolist()

    assert generate(restride.compile(extend)) == as_written(generate, extend)


def test_a_quantized_model_with_a_cache():
    model = small(SMOLLM2)
    nn.quantize(model, 32, 4)
    mx.eval(model.parameters())

    def two_steps(tokens):
        cache = model.make_cache()
        model(tokens[:, :-1], cache)
        return model(tokens[:, -1:], cache)

    tokens = mx.array([[5, 17, 5, 99]])
    assert_close(restride.compile(two_steps)(tokens), as_written(two_steps, tokens), 1e-3)


def test_a_fine_tune_follows_the_same_curve(model_and_tokens):
    model, tokens = model_and_tokens
    start = tree_map(mx.array, model.parameters())

    def loss(tokens):
        return nn.losses.cross_entropy(model(tokens[:, :-1]), tokens[:, 1:], reduction="mean")

    def curve(compile, value_and_grad):
        model.update(start)
        optimizer = optimizers.SGD(1e-3, momentum=0.9)
        optimizer.init(model.trainable_parameters())
        state = [model.state, optimizer.state]

        def step(tokens):
            value, gradients = value_and_grad(model, loss)(tokens)
            optimizer.update(model, gradients)
            return value

        step = compile(step, inputs=state, outputs=state)
        losses = []
        for _ in range(4):
            losses.append(step(tokens))
            mx.eval(losses, state)
        return mx.stack(losses)

    expected = as_written(curve, mx.compile, nn.value_and_grad)
    assert expected[-1] < expected[0] - 0.01
    assert_close(curve(restride.compile, restride.nn.value_and_grad), expected, 1e-3)


class Losses(TrainingCallback, list):
    def on_train_loss_report(self, report):
        self.append(report["train_loss"])


@pytest.mark.parametrize("checkpoint", [False, True])
def test_the_lora_trainer_of_mlx_lm(checkpoint, monkeypatch, tmp_path, caplog):
    def losses():
        # The trainer changes the class for good.
        monkeypatch.setattr(llama.TransformerBlock, "__call__", original)
        model, tokens = loaded(SMOLLM2)
        model.freeze()
        mx.random.seed(0)
        linear_to_lora_layers(model, 2, {"rank": 2, "scale": 20.0, "dropout": 0.0})
        optimizer = optimizers.SGD(0.01)
        optimizer.init(model.trainable_parameters())
        file, report = tmp_path / "adapters.safetensors", Losses()
        options = trainer.TrainingArgs(2, 4, 0, 1, adapter_file=file, grad_checkpoint=checkpoint)
        texts = [(tokens, 0), (tokens[3:], 0)]
        trainer.train(model, optimizer, texts, args=options, training_callback=report)
        return mx.array(report)

    original = llama.TransformerBlock.__call__
    expected = as_written(losses)
    with restride.patched(strict=True), caplog.at_level(logging.DEBUG, "restride"):
        assert_close(losses(), expected, 1e-3)
    assert len(caplog.records) == 1 and expected[-1] < expected[0] - 0.05
