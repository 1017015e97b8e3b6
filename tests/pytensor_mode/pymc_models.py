"""Three PyMC models, for the tests and the benchmark."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt


def group_effects(rng):
    county, school = rng.integers(0, 40, 2000), rng.integers(0, 7, 2000)
    x = rng.normal(size=2000)
    spread = pm.HalfNormal("spread", shape=3)
    intercept = pm.Normal("intercept", pm.Normal("mean"), spread[0], shape=40)
    slope = pm.Normal("slope", 0, spread[1], shape=(40, 7))
    mean = intercept[county] + slope[county, school] * x
    pm.Normal("y", mean, spread[2], observed=rng.normal(size=2000))


def random_walk(rng):
    start = pm.Normal.dist(0, 5)
    level = pm.GaussianRandomWalk("level", sigma=pm.HalfNormal("step"), init_dist=start, shape=300)
    rho = pm.Normal("rho", 0, 0.3, shape=3)
    noise = pm.AR("noise", rho, init_dist=pm.Normal.dist(shape=3), shape=300, initval=np.zeros(300))
    pm.Normal("y", level + noise, pm.HalfNormal("sigma"), observed=rng.normal(size=300).cumsum())


def ordered_and_spatial(rng):
    ring = np.roll(np.eye(20, dtype=int), 1, axis=0)
    field = pm.ICAR("field", W=ring + ring.T, initval=np.zeros(20))
    ordered = pm.distributions.transforms.ordered
    cuts = pm.Normal("cuts", np.arange(3), 2, transform=ordered, initval=np.arange(3.0))
    eta = field[rng.integers(0, 20, 800)] + pm.Normal("slope") * rng.normal(size=800)
    pm.OrderedLogistic("y", eta, cuts, compute_p=False, observed=rng.integers(0, 4, 800))


MODELS = [group_effects, random_walk, ordered_and_spatial]


def logp_and_gradient(build, mode):
    """A function of one array for each free variable, and a point to call it at."""
    rng = np.random.default_rng(0)
    with pm.Model() as model:
        build(rng)
    logp = model.logp()
    outputs = [logp, *pt.grad(logp, model.value_vars)]
    function = pm.compile(model.value_vars, outputs, mode=mode)
    shapes = model.eval_rv_shapes()
    return function, [0.3 * rng.normal(size=shapes[x.name]) for x in model.value_vars]
