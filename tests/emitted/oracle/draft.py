"""A program under construction. Each step is evaluated for every call as it is added.

A length is a tuple of its sizes, one for each call, and a shape is a tuple of lengths.
"""

import random

import numpy as np

from . import dtypes
from .derivative import gradient
from .evaluate import evaluate
from .program import Input, Node, Program, Unfit, exactly

LAYOUTS = ["plain"] * 4 + ["reversed", "last_reversed", "transposed", "strided", "broadcast"]
SPECIAL = [np.nan, np.inf, -np.inf, -0.0, 0.0]


class Draft:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.exact = self.chance(0.2)
        self.special = self.chance(0.15)
        # Long axes tip the cost model toward other rewrites.
        self.long = self.chance(0.1)
        self.dtype = self.choice(dtypes.ALL) if self.chance(0.4) else dtypes.FLOAT32
        self.inputs, self.nodes, self.arrays = [], [], []
        named = self.choice([[], [], ["n"], ["n"], ["n", "m"]])
        self.calls = [{} for _ in range(4 if named else self.choice([1, 1, 3]))]
        self.dims = {}
        for name, large in zip(named, self.random.sample([5, 6, 7, 8], 2), strict=False):
            least = self.choice([0, 0, 1, 2])
            small = self.random.sample([least, max(least, 1), self.between(2, 4)], 3)
            self.dims[name] = (large, *small)
            self.bind(name, self.dims[name])

    def chance(self, probability):
        return self.random.random() < probability

    def choice(self, options):
        return self.random.choice(options)

    def between(self, low, high):
        return self.random.randint(low, high)

    def bind(self, name, values):
        for scope, value in zip(self.calls, values, strict=True):
            scope[name] = value

    def fixed(self, size):
        return (size,) * len(self.calls)

    def length(self):
        if self.dims and self.chance(0.4):
            return self.choice(list(self.dims.values()))
        if self.long and self.chance(0.5):
            return self.fixed(self.choice([16, 33, 64, 100]))
        return self.fixed(self.choice([0, 1, 1, 1, 1, *[2, 3, 4] * 7, 5, 5, 6, 6, 6, 8]))

    def spell(self, length):
        """The length as a number or a dimension, or None if it is neither."""
        if len(set(length)) == 1:
            return length[0]
        return next((name for name, sizes in self.dims.items() if sizes == length), None)

    def spell_shape(self, shape):
        dims = tuple(map(self.spell, shape))
        if None in dims:
            raise Unfit("a length has no name")
        return dims

    def shape(self, name):
        return tuple(zip(*(scope[name].array.shape for scope in self.calls), strict=True))

    def dtype_of(self, name):
        return self.calls[0][name].array.dtype

    def data(self, dtype, shape):
        if dtype == dtypes.BOOL:
            return np.asarray(self.numbers.random(shape) < 0.5)
        values = self.numbers.integers(0 if dtype.kind == "u" else -6, 7, shape)
        if dtype.kind == "c":
            values = values + 1j * self.numbers.integers(-3, 4, shape)
        elif dtypes.inexact(dtype):
            values = values / self.choice([1, 1, 2, 4])
            if self.special:
                odd = self.numbers.choice(SPECIAL, shape)
                values = np.where(self.numbers.random(shape) < 0.2, odd, values)
        elif self.special:
            wild = self.numbers.integers(-(2**63), 2**63, shape) >> (64 - 8 * dtype.itemsize)
            values = np.where(self.numbers.random(shape) < 0.3, wild, values)
        return dtypes.cast(values, dtype)

    def input(self, dtype, shape, make=None):
        """A new array input. `make(call, shape)` gives its data, if any data will not do."""
        item = Input(f"x{len(self.inputs)}", dtype, self.spell_shape(shape), self.choice(LAYOUTS))
        arrays = []
        for call in range(len(self.calls)):
            sizes = tuple(length[call] for length in shape)
            self.check_size(np.prod(sizes))
            array = np.asarray(make(call, sizes) if make else self.data(dtype, sizes), dtype)
            if item.layout == "broadcast" and array.ndim:
                array = np.broadcast_to(array[:1], sizes).copy()
            arrays.append(exactly(array))
        self.bind(item.name, arrays)
        self.inputs.append(item)
        self.arrays.append(item.name)
        return item.name

    def int_input(self, values):
        item = Input(f"k{len(self.inputs)}", layout=self.choice(["plain", "array"]))
        self.bind(item.name, values)
        self.inputs.append(item)
        return item.name

    def check_size(self, size):
        if size > (20_000 if self.long else 400):
            raise Unfit("too many elements")

    def add(self, op, *operands, subscript=None, **attrs):
        """Adds a step and returns its name. Raises Unfit if NumPy refuses it in any call."""
        node = Node(f"v{len(self.nodes)}", op, operands, attrs, subscript)
        values = [self.value(node, scope) for scope in self.calls]
        self.check_size(max(value.array.size for value in values))
        self.bind(node.name, values)
        self.nodes.append(node)
        self.arrays.append(node.name)
        return node.name

    def value(self, node, scope):
        with np.errstate(all="ignore"):
            if node.op == "grad":
                return gradient(node, self.nodes, scope)
            try:
                return evaluate(node, scope, self.exact)
            except (ValueError, IndexError, TypeError, OverflowError) as error:
                raise Unfit(str(error)) from error

    def attempt(self, move):
        """Runs `move(self)`, and takes back all of it if any of it is unfit."""
        lists = (self.inputs, self.nodes, self.arrays)
        marks = [len(items) for items in lists]
        try:
            return move(self)
        except Unfit:
            for items, mark in zip(lists, marks, strict=True):
                del items[mark:]
            return None

    def finish(self, outputs):
        return Program(self.inputs, self.nodes, outputs, self.calls, self.exact).pruned()
