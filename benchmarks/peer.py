"""MAPIE's BinaryClassificationController, set to the same job: the precision of "it is right"."""

import warnings

import numpy as np
from mapie.risk_control import BinaryClassificationController, FWERFixedSequenceTesting


def mapie_cutoff(confidence, right, budget, **settings):
    """The laxest cutoff that MAPIE finds valid at 95% confidence; infinite if there is none."""
    controller = BinaryClassificationController(
        lambda scores: np.column_stack([1 - scores, scores]),
        risk="precision",
        target_level=1 - budget,
        confidence_level=0.95,
        **settings,
    )
    with warnings.catch_warnings(action="ignore"):
        controller.calibrate(confidence, right.astype(int))
    return np.min(controller.valid_predict_params, initial=np.inf)


def tunings(confidence):
    """Settings that read their cutoffs from the test rows, which MAPIE's proof does not cover."""

    def from_top(share, count):
        return np.unique(np.quantile(confidence, np.linspace(0, 1 - share, count)))

    found = {
        f"one sequence from the top {share:.0%}, {count} cutoffs": {
            "list_predict_params": from_top(share, count),
            "fwer_method": "fixed_sequence",
        }
        for share in (0.1, 0.15, 0.2, 0.25, 0.3)
        for count in (50, 300)
    }
    found["three starts"] = {
        "list_predict_params": from_top(0.1, 100),
        "fwer_method": FWERFixedSequenceTesting(n_starts=3),
    }
    found["Holm on 10 quantiles"] = {"list_predict_params": from_top(0.1, 10)}
    return found
