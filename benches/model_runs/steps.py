"""The tasks that a model is timed on, under each form."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import mlx.core as mx
import mlx.nn as nn
import mlx.optimizers as optimizers
from mlx.utils import tree_flatten
from models import REGISTRY, Problem

import restride

REFERENCE = "mx.compile"
FORMS = [REFERENCE, "restride", "no-kernels"]
TASKS = ["forward", "training", "last_token"]

Transform = Callable[..., Any]
# Arrays to compare, by their kind and then by their name.
Answers = dict[str, dict[str, mx.array]]


@dataclass(frozen=True)
class Case:
    """What a process needs to know to run one model on one task."""

    model: str
    task: str
    device: str
    small: bool
    dtype: str
    # Whether restride's forms also differentiate with `nn.value_and_grad`.
    mlx_gradients: bool
    # Whether MLX waits after each launch, so that the peak is only what the step needs.
    waits: bool

    def __str__(self) -> str:
        return f"{self.model} {self.task}"


class Forward:
    """The network's outputs, which for a language model is the prefill."""

    def __init__(self, problem: Problem, compile: Transform, last_token: bool) -> None:
        def forward(*inputs: mx.array) -> mx.array:
            outputs = problem.network(*inputs)
            return outputs[:, -1] if last_token else outputs

        problem.network.eval()
        self.state, self.batch = [problem.network.state], problem.inputs
        self.compiled = compile(forward)

    def __call__(self) -> Any:
        return self.compiled(*self.batch)

    def answers(self) -> Answers:
        return {"outputs": {"outputs": self()}}


class Training:
    """A step of AdamW with clipped gradients. Each call updates the network."""

    def __init__(
        self,
        problem: Problem,
        compile: Transform,
        value_and_grad: Transform,
        learning_rate: float = 1e-4,
    ) -> None:
        network, optimizer = problem.network, optimizers.AdamW(learning_rate)

        def loss(targets: mx.array, *inputs: mx.array) -> mx.array:
            return problem.loss(network(*inputs), targets)

        def step(*batch: mx.array) -> tuple[mx.array, mx.array]:
            value, gradients = value_and_grad(network, loss)(*batch)
            gradients, norm = optimizers.clip_grad_norm(gradients, 1.0)
            optimizer.update(network, gradients)
            return value, norm

        network.train()
        optimizer.init(network.trainable_parameters())
        self.state = [network.state, optimizer.state]
        self.batch = (problem.targets, *problem.inputs)
        self.compiled = compile(step, inputs=self.state, outputs=self.state)

    def __call__(self) -> Any:
        return self.compiled(*self.batch), self.state

    def answers(self) -> Answers:
        """Takes the first two steps. The second loss shows whether the update was right."""
        (first, norm), _ = self()
        state = named_arrays(self.state)
        mx.eval(first, norm, state)
        (second, _), _ = self()
        return {
            "outputs": {"first loss": first, "second loss": second},
            "statistics": {name: x for name, x in state.items() if ".running_" in name},
            "norm": {"the gradients' norm": norm},
            # After one step, Adam's first moment is a tenth of the clipped gradient.
            "gradients": {name[2:-2]: x for name, x in state.items() if name.endswith(".m")},
        }


Step = Forward | Training


def named_arrays(tree: Any) -> dict[str, mx.array]:
    return {name: x for name, x in dict(tree_flatten(tree)).items() if isinstance(x, mx.array)}


def transforms(form: str, mlx_gradients: bool) -> tuple[Transform, Transform]:
    """A form's `compile` and `value_and_grad`. The form `plain` compiles nothing."""
    if form == "plain":
        return lambda function, **_: function, nn.value_and_grad
    if form == REFERENCE:
        return mx.compile, nn.value_and_grad
    compile = partial(restride.compile, kernels=form != "no-kernels")
    return compile, nn.value_and_grad if mlx_gradients else restride.nn.value_and_grad


def make(case: Case, form: str) -> Step:
    """Each form gets a network of its own, with the same weights and the same batch."""
    mx.set_default_device(mx.Device(getattr(mx, case.device)))
    mx.random.seed(0)
    problem = REGISTRY[case.model].build(case.small, getattr(mx, case.dtype))
    compile, value_and_grad = transforms(form, case.mlx_gradients)
    step = (
        Training(problem, compile, value_and_grad)
        if case.task == "training"
        else Forward(problem, compile, last_token=case.task == "last_token")
    )
    mx.eval(step.state, step.batch)
    return step


def count_ops(case: Case) -> int:
    """The primitives in MLX's graph of one call, before anything is fused."""
    step, dot = make(case, "plain"), io.StringIO()
    # MLX compiles its own activations.
    mx.disable_compile()
    try:
        mx.export_to_dot(dot, *named_arrays([step()]).values())
    finally:
        mx.enable_compile()
    return dot.getvalue().count("shape=rectangle")
