"""Ways to weight the images of a class. A new one is a module here and a row of `ESTIMATORS`."""

from collections.abc import Callable

from cryobake.averaging.estimators import baselines, mixture, w_estimator
from cryobake.averaging.estimators.fit import Fit
from cryobake.averaging.members import Members
from cryobake.averaging.options import AverageOptions, Method

ESTIMATORS: dict[Method, Callable[[Members, AverageOptions], Fit]] = {
    "w-estimator": w_estimator.fit,
    "mixture": mixture.fit,
    "mean": baselines.fit_mean,
    "cc": baselines.fit_cc,
}
