"""PyMC models of any number of observations, for the tests and the benchmark."""

import numpy as np
import pymc as pm


def group_effects(rng, n, held=lambda name, values: values):
    county, school = held("county", rng.integers(0, 40, n)), held("school", rng.integers(0, 7, n))
    x = held("x", rng.normal(size=n))
    spread = pm.HalfNormal("spread", shape=3)
    intercept = pm.Normal("intercept", pm.Normal("mean"), spread[0], shape=40)
    slope = pm.Normal("slope", 0, spread[1], shape=(40, 7))
    mean = intercept[county] + slope[county, school] * x
    pm.Normal("y", mean, spread[2], observed=held("seen", rng.normal(size=n)))


def group_effects_in_data(rng, n):
    group_effects(rng, n, pm.Data)


def logistic_regression(rng, n):
    logit = pm.Normal("intercept") + rng.normal(size=(n, 8)) @ pm.Normal("weights", shape=8)
    pm.Bernoulli("y", logit_p=logit, observed=rng.integers(0, 2, n))


def overdispersed_counts(rng, n):
    effect = pm.Normal("effect", 0, pm.HalfNormal("spread"), shape=20)
    rate = pm.math.exp(effect[rng.integers(0, 20, n)] + pm.Normal("slope") * rng.normal(size=n))
    pm.NegativeBinomial("y", mu=rate, alpha=pm.Exponential("alpha"), observed=rng.poisson(3, n))


def ordered_and_spatial(rng, n):
    ring = np.roll(np.eye(20, dtype=int), 1, axis=0)
    field = pm.ICAR("field", W=ring + ring.T, initval=np.zeros(20))
    ordered = pm.distributions.transforms.ordered
    cuts = pm.Normal("cuts", np.arange(3), 2, transform=ordered, initval=np.arange(3.0))
    eta = field[rng.integers(0, 20, n)] + pm.Normal("slope") * rng.normal(size=n)
    pm.OrderedLogistic("y", eta, cuts, compute_p=False, observed=rng.integers(0, 4, n))


def random_walk(rng, n):
    start, step = pm.Normal.dist(0, 5), pm.HalfNormal("step")
    level = pm.GaussianRandomWalk("level", sigma=step, init_dist=start, shape=n)
    rho = pm.Normal("rho", 0, 0.3, shape=3)
    noise = pm.AR("noise", rho, init_dist=pm.Normal.dist(shape=3), shape=n, initval=np.zeros(n))
    pm.Normal("y", level + noise, pm.HalfNormal("sigma"), observed=rng.normal(size=n).cumsum())


def garch(rng, n):
    omega, alpha, beta = pm.HalfNormal("omega"), pm.Beta("alpha", 2, 5), pm.Beta("beta", 2, 5)
    pm.GARCH11("y", omega, alpha, beta, initial_vol=1.0, observed=rng.normal(size=n))


MODELS = [
    group_effects,
    group_effects_in_data,
    logistic_regression,
    overdispersed_counts,
    ordered_and_spatial,
    random_walk,
    garch,
]


def model_of(build, n):
    with pm.Model() as model:
        build(np.random.default_rng(0), n)
    return model


def logp_and_gradient(model, mode):
    """The function that NUTS calls, and a point to call it at."""
    shapes = model.eval_rv_shapes()
    start = {x.name: np.zeros(shapes[x.name]) for x in model.value_vars}
    wrapper = model.logp_dlogp_function(ravel_inputs=True, initial_point=start, mode=mode)
    function = wrapper._pytensor_function
    function.trust_input = True
    return function, 0.3 * np.random.default_rng(0).normal(size=sum(x.size for x in start.values()))
