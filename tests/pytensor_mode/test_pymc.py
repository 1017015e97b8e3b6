"""PyMC's workflow in this mode, against PyTensor's Python back end."""

import pickle

import numpy as np
import pymc as pm
import pytest
from against_reference import assert_same
from pymc_models import MODELS, garch, logp_and_gradient, model_of

pytestmark = [
    pytest.mark.usefixtures("without_fusion"),
    pytest.mark.filterwarnings("ignore::FutureWarning"),
]

OURS, THEIRS = ({"compile_kwargs": {"mode": mode}} for mode in ("RESTRIDE", "FAST_COMPILE"))


@pytest.mark.parametrize("build", MODELS)
def test_logp_and_gradient(build):
    model = model_of(build, 300)
    function, point = logp_and_gradient(model, "RESTRIDE")
    reference, _ = logp_and_gradient(model, "FAST_COMPILE")
    for argument in (point, -point):
        expected = reference(argument)
        assert np.isfinite(expected[0])
        assert_same(function(argument), expected, np.ndarray)


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    group = rng.integers(0, 4, 120)
    data = rng.normal(size=4)[group] + rng.normal(size=120) / 2
    with pm.Model() as model:
        effect = pm.Deterministic("effect", 2 * pm.Normal("z", shape=4))
        pm.Normal("y", effect[pm.Data("group", group)], pm.Gamma("s", 2, 2), observed=data)
    return model


def test_find_map(model):
    found, wanted = (pm.find_MAP(model=model, progressbar=False, **x) for x in (OURS, THEIRS))
    for name, value in wanted.items():
        np.testing.assert_allclose(found[name], value, rtol=1e-6, strict=True)


def sample(model, **options):
    settings = {"progressbar": False, "compute_convergence_checks": False, "random_seed": 0}
    return pm.sample(8, tune=8, chains=2, model=model, **settings, **options)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_chains_in_processes_of_their_own(model, deadline):
    found = sample(model, cores=2, **OURS)
    wanted = sample(model, cores=1, **THEIRS)
    for name in ("effect", "s"):
        np.testing.assert_allclose(found.posterior[name], wanted.posterior[name], rtol=1e-5)


def test_a_function_that_is_sent_to_a_spawned_process_still_gives_numpy_arrays(model):
    function, point = logp_and_gradient(model, "RESTRIDE")
    assert_same(pickle.loads(pickle.dumps(function))(point), function(point), np.ndarray)


def test_predictive_sampling(model):
    draws = []
    for options in (OURS, THEIRS):
        prior = pm.sample_prior_predictive(5, model, random_seed=1, **options)
        points = prior.prior.to_dataset()
        posterior = pm.sample_posterior_predictive(
            points, model, random_seed=2, progressbar=False, **options
        )
        draws.append([prior.prior_predictive["y"], posterior.posterior_predictive["y"]])
    np.testing.assert_allclose(*draws, rtol=1e-10)


def test_draws_of_a_time_series():
    series = model_of(garch, 20)["y"]
    found, wanted = (pm.draw(series, 3, 0, mode=mode) for mode in ("RESTRIDE", "FAST_COMPILE"))
    np.testing.assert_allclose(found, wanted, rtol=1e-10, strict=True)
