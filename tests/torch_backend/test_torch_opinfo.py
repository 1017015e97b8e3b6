"""A spread of PyTorch's OpInfo samples for each index op. opinfo.py runs them all."""

import pytest
import torch
from opinfo import INDEX_OPS, check

LIMITS = ["depends on the data", "embedding_renorm", "reduces by prod", "reduces by multiply"]


@pytest.mark.parametrize("name", INDEX_OPS)
def test_index_op(name):
    # int64 for a GPU takes the long way round MLX's scatters.
    dtype = torch.int64 if "scatter" in name or "index_" in name else torch.float32
    results = check(name, dtype, limit=5, device="gpu")
    assert "match" in [outcome for _, outcome, _ in results]
    for case, outcome, error in results:
        if outcome == "WRONG":
            raise error
        if outcome == "not covered":
            assert any(limit in str(error) for limit in LIMITS), case.sample
