"""A primitive is read only in the form that is declared for it, and replayed only as it was."""

import re
from pathlib import Path

import mlx.core as mx
import pytest
from graphs import assert_close, normal, rewritten

import restride
from restride._transforms.capture import signatures
from restride._transforms.capture.graph import Type
from restride._transforms.capture.signatures import SIGNATURES, checked_arguments
from restride._transforms.translate import replay
from restride._transforms.translate.replay.call import Call

X = normal(4, 6)
HEADERS = Path(mx.__file__).parent / "include" / "mlx"
SAMPLES = {"bool": True, "int": 7, "float": 0.5, "QuantizationMode": 0}


def record(name, arguments, operands=1, results=1):
    array = ("A", (), mx.float32)
    ends = {"inputs": [array] * operands, "outputs": [array] * results}
    return {"name": name, "arguments": arguments, **ends}


FUSED = "LayerNorm LayerNormVJP Quantize RMSNorm RMSNormVJP RoPE ScaledDotProductAttention"


@pytest.mark.parametrize("name", FUSED.split())
def test_the_primitives_that_only_a_gpu_has_are_declared_as_in_the_header(name):
    header = (HEADERS / "fast_primitives.h").read_text()
    body = re.search(rf"^class {name} :.*?^}};", header, re.S | re.M)[0]
    members = re.findall(r"(\w+)_\b", re.search(r"state\(\) const \{(.*?)\}", body, re.S)[1])
    exported = [SAMPLES[re.search(rf"(\w+) {member}_;", body)[1]] for member in members]
    operands, declared, results = SIGNATURES[name]
    assert checked_arguments(record(name, exported, operands[0], results[0]))
    ours = {"do_causal": "causal", "output_logsumexp": "with_logsumexp", "dequantize": "is_inverse"}
    members = [ours.get(member, member) for member in members]
    assert members == [key for key in declared if key in members]


@pytest.mark.parametrize(
    ("release", "exported", "meant"),
    [
        ((0, 31, 1), [0.5, True, False, True], (0.5, True, False, -1, True, False)),
        ((0, 32, 2), [0.5, True, False, False, True], (0.5, True, False, -1, False, True)),
        ((0, 32, 5), [0.5, True, False, 16, True, False], (0.5, True, False, 16, True, False)),
        ((0, 33, 0), [0.5, True, False, False, True], None),
    ],
)
def test_attention_on_each_release(monkeypatch, release, exported, meant):
    monkeypatch.setattr(signatures, "_RELEASE", release)
    attention = record("ScaledDotProductAttention", exported, 3)
    if meant:
        assert repr(checked_arguments(attention)) == repr(meant)
    else:
        assert checked_arguments(attention) is None


@pytest.mark.parametrize(
    ("changed", "label"),
    [
        (record("Exp", [2.0]), "Exp"),
        (record("Exp", [], operands=2), "Exp"),
        (record("Exp", [], results=2), "Exp"),
        (record("Exp", []), "Exp Fast"),
        (record("Exp2", []), "Exp2"),
        (record("Sort", []), "Sort"),
        (record("Sort", [True]), "Sort"),
        (record("Transpose", [[0.0]]), "Transpose"),
        (record("ArgReduce", [2, 0]), "ArgReduce"),
        (record("Reduce", [6, [0]]), "Mean"),
        (record("Reduce", [2, [0]]), "Prod"),
    ],
    ids=str,
)
def test_another_form_is_unknown(changed, label):
    assert checked_arguments(changed, label) is None


def test_a_primitive_in_an_unknown_form_is_applied_as_it_was(monkeypatch):
    monkeypatch.setitem(SIGNATURES, "Sort", SIGNATURES["Exp"])
    found = restride.compile(lambda x: [mx.sort(x, 0), mx.sort(x, 1)])(X)
    assert_close(found, [mx.sort(X, 0), mx.sort(X, 1)])


def test_logarithms_keep_their_base():
    log2, log10 = mx.log2, mx.log10

    def f(x):
        return (mx.exp(log10(x)) - mx.exp(mx.log(x)) * log2(x)).sum()

    x = mx.array([2.0, 4.0])
    assert_close(restride.value_and_grad(f)(x), mx.value_and_grad(f)(x))
    assert_close(restride.compile(f)(x), f(x))
    both = restride.compile(lambda z: log2(z) - log10(z))
    assert_close(both(x + 1j), log2(x + 1j) - log10(x + 1j))


def test_comparisons_keep_what_they_make_of_nan():
    def f(x, y):
        return [mx.array_equal(x, y, equal_nan=True), mx.array_equal(x, y)]

    found = restride.compile(f)(*(mx.array([float("nan"), 1]) for _ in range(2)))
    assert [x.item() for x in found] == [True, False]


def test_inverse_transforms_keep_their_lengths():
    def f(z):
        return [mx.fft.irfft(z, n) for n in (10, 11)]

    z = mx.fft.rfft(normal(10))
    assert_close(rewritten(f, z), f(z))


SQUARE, INDEX = Type(mx.float32, (4, 4)), Type(mx.int32, (4, 4))


@pytest.mark.parametrize(
    ("name", "arguments", "operands", "wrong"),
    [
        ("Matmul", (), [SQUARE] * 2, lambda call, a, b: b @ a),
        ("Matmul", (), [SQUARE] * 2, lambda call, a, b: a @ b / 2),
        ("Sort", (1,), [SQUARE], lambda call, x: mx.sort(x, 0)),
        ("Linear", (2.0, 1.0), [SQUARE] * 3, lambda call, x, w, c: mx.addmm(c, x, w.T)),
        (
            "ScatterAxis",
            (0, 1),
            [SQUARE, INDEX, SQUARE],
            lambda call, x, i, v: mx.put_along_axis(x, i, v, 1),
        ),
    ],
)
def test_a_wrong_replay_of_the_right_type_is_refused(monkeypatch, name, arguments, operands, wrong):
    call = Call(name, arguments, (SQUARE,))
    assert replay.function_for(call, operands, opens=False)
    monkeypatch.setitem(replay._SAME if name in replay._SAME else replay._EQUIVALENT, name, wrong)
    assert replay.function_for(call, operands, opens=False) is None
