"""Runs MED3pa as a black box, in its own environment: `python med3pa_driver.py JOB FILE.npz`."""

import sys
import time

import numpy as np

FOREST, TREE = {"n_estimators": 100}, {"max_depth": 3}
METRICS = [
    "Accuracy",
    "BalancedAccuracy",
    "Auc",
    "Auprc",
    "Sensitivity",
    "Specificity",
    "Precision",
    "Recall",
    "F1Score",
    "MCC",
    "LogLoss",
]


class Recorded:
    """A base model that gives back the table's probabilities."""

    threshold = 0.5

    def __init__(self, matrix, probability):
        self.known = dict(zip(map(bytes, matrix), probability, strict=True))

    def get_params(self, deep=True):
        return {}

    def predict_proba(self, matrix):
        risk = np.array([self.known[bytes(row)] for row in np.ascontiguousarray(matrix)])
        return np.column_stack([1 - risk, risk])

    def predict(self, matrix):
        return (self.predict_proba(matrix)[:, 1] >= self.threshold).astype(int)


def whole(data, names):
    """The experiment and its pictures, as its README shows, at one size of profile."""
    from MED3pa.datasets import DatasetsManager
    from MED3pa.med3pa import Med3paExperiment
    from MED3pa.models import BaseModelManager
    from MED3pa.visualization.mdr_visualization import visualize_mdr
    from MED3pa.visualization.profiles_visualization import visualize_tree

    datasets = DatasetsManager()
    datasets.set_from_data("testing", data["matrix"], data["event"], names)
    results = Med3paExperiment.run(
        datasets,
        BaseModelManager(Recorded(data["matrix"], data["probability"])),
        uncertainty_metric="sigmoidal_error",
        ipc_params=FOREST,
        apc_params=TREE,
        samples_ratio_max=0,
        med3pa_metrics=METRICS,
    )
    results.save("results")
    visualize_mdr(result=results, filename="results/mdr", show=False)
    visualize_tree(result=results, filename="results/profiles", open_results=False)


def curves(data, names):
    """Prints the seconds that the curves and the profiles' metrics take, from given confidences."""
    from MED3pa.datasets.masked import MaskedDataset
    from MED3pa.med3pa.mdr import MDRCalculator
    from MED3pa.med3pa.models import APCModel
    from MED3pa.med3pa.profiles import ProfilesManager

    matrix, confidence = data["matrix"], data["confidence"]
    rows = MaskedDataset(matrix, data["event"], names)
    rows.set_pseudo_probs_labels(data["probability"], 0.5)
    rows.set_confidence_scores(confidence)
    tree = APCModel(names, TREE)
    tree.train(matrix, confidence)
    profiles = ProfilesManager(names)
    start = time.perf_counter()
    MDRCalculator.calc_metrics_by_dr(rows, confidence, METRICS)
    MDRCalculator.calc_profiles(profiles, tree.treeRepresentation, rows, names, confidence, 0)
    MDRCalculator.calc_metrics_by_profiles(profiles, rows, names, confidence, 0, METRICS)
    print(time.perf_counter() - start)


def ipc(data, names):
    """Saves its IPC for the held-out rows. It gets the paper's target, with the threshold in it."""
    from MED3pa.med3pa.models import IPCModel

    model = IPCModel(params=FOREST)
    model.train(data["matrix"], data["target"])
    np.save("ipc.npy", model.predict(data["held_out"]))


if __name__ == "__main__":
    given = dict(np.load(sys.argv[2]))
    job = {"whole": whole, "curves": curves, "ipc": ipc}[sys.argv[1]]
    job(given, [f"x{at}" for at in range(given["matrix"].shape[1])])
