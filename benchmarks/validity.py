"""How often a certificate is false, in each simulated world, for each confidence and method."""

from scipy import stats

from benchmarks.common import on_all_cores, print_header, print_row, runs_wanted
from benchmarks.worlds import BEYOND, DELTA, WORLDS, false_and_certified

CONFIDENCES = ("auto", "model", "calibrated", "learned", "sureness")


def main():
    runs = runs_wanted(__doc__, 1000)
    cells = len(WORLDS) * len(CONFIDENCES) * 2
    too_many = []
    for method, count in (("fallback", runs), ("bonferroni", runs // 4)):
        print_header(f"{method}, {count} runs: false (certified)", *CONFIDENCES)
        jobs = [(world, each, method, count) for world in WORLDS for each in CONFIDENCES]
        results = on_all_cores(false_and_certified, jobs)
        for world in WORLDS:
            row = [next(results) for _ in CONFIDENCES]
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
