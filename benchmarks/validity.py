"""How often a certificate is false, in each simulated world, for each confidence and method."""

from scipy import stats

from benchmarks.common import on_all_cores, print_header, print_row, runs_wanted
from benchmarks.worlds import BEYOND, DELTA, WORLDS, false_and_certified

CONFIDENCES = ("auto", "model", "calibrated", "learned", "sureness")
# A forest is slow to fit, so its scores get fewer runs.
PAPER = ("distance", "ipc", "apc", "mpc")


def main():
    runs = runs_wanted(__doc__, 1000)
    tables = [
        ("fallback", CONFIDENCES, runs),
        ("bonferroni", CONFIDENCES, runs // 4),
        ("fallback", PAPER, runs // 5),
    ]
    cells = len(WORLDS) * sum(len(scores) for _, scores, _ in tables)
    too_many = []
    for method, scores, count in tables:
        print_header(f"{method}, {count} runs: false (certified)", *scores)
        worlds = [world for world in WORLDS if method == "fallback" or not world.startswith("rate")]
        jobs = [(world, each, method, count) for world in worlds for each in scores]
        results = on_all_cores(false_and_certified, jobs)
        for world in worlds:
            row = [next(results) for _ in scores]
            print_row(world, *(f"{false / count:.1%} ({some / count:.0%})" for false, some in row))
            allowed = DELTA * (1.25 if world.startswith("repeated") else 1)
            if max(row)[0] > stats.binom.isf(0.05 / cells, count, allowed):
                too_many.append((method, world))
    for world in BEYOND:
        false, _ = false_and_certified(world, "model", "fallback", runs)
        print(f"\nOutside the claim, {world}: {false / runs:.1%} false")
    if too_many:
        raise SystemExit(f"More false certificates than chance explains: {too_many}")


if __name__ == "__main__":
    main()
