"""What PyTorch spells in many nodes comes out as few."""

import re

import pytest
import torch
from torch.export import Dim
from torch_support import assert_same, call, compiled, copies, export, placement

from restride.torch import from_export

either_size = pytest.mark.parametrize("dynamic", [False, True], ids=["fixed", "dynamic"])
either_form = pytest.mark.parametrize("core", [False, True], ids=["whole", "core"])


def ops_of(function, dynamic, core):
    """The array ops of the optimized program, which is checked against PyTorch first."""
    x = torch.randn(256, 128)
    exported = export(function, x, dynamic=[{0: Dim.DYNAMIC} if dynamic else None])
    translated = from_export(exported.run_decompositions() if core else exported)
    for each in [x, torch.randn(9, 128)] if dynamic else [x]:
        assert_same(call(translated, each), function(each.clone()))
    names = "get|set|inc|roll|concatenate|where|arange|array|gather|scatter|assert"
    return sorted(re.findall(rf"\(({names}) ", str(translated.program)))


def stripes(x):
    x[1:-1, ::2] += 1
    return x


@either_size
@either_form
def test_an_increment_of_a_slice_is_one_update(dynamic, core):
    assert ops_of(stripes, dynamic, core) == ["inc"]


@either_size
@either_form
def test_a_roll_is_no_gather(dynamic, core):
    ops = ops_of(lambda x: x.roll(3, 0), dynamic, core)
    assert ops in (["roll"], ["concatenate", "get", "get"])


@either_size
@either_form
def test_setting_a_row_is_no_where(dynamic, core):
    def copy_row(x):
        x[2] = x[3]
        return x

    assert ops_of(copy_row, dynamic, core) == ["get", "set"]


def test_torch_compile_makes_one_update_too():
    x = torch.randn(256, 128)
    with placement() as (regions, others):
        function = compiled(stripes, options={"kernels": False})
        assert_same(function(copies(x)), stripes(copies(x)))
    [source] = regions
    assert not others
    assert len(re.findall(r"\.at\[|\] = ", source)) == 1
