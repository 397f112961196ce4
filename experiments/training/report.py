"""Print the table of finished runs, and draw their learning curves.

    python -m experiments.training.report bccd tiny --recipe gpu --seeds 5 --curves curves.png

It trains nothing, and leaves out the runs that have not finished. Without sets it reports all that are kept.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
lazy from matplotlib.figure import Figure

import anchorjax as aj
from experiments.measure import print_table
from experiments.training.policies import POLICIES
from experiments.training.runs import RECIPES, RULES, Recipe, define, parser_for
from experiments.training.scores import TITLES, mean_and_spread


class Arm(NamedTuple):
    """One policy on one set under one rule: what `policies.choose` says of it, and a run for each seed."""

    choice: dict[str, Any]
    runs: list[dict[str, Any]]

    @property
    def aps(self) -> np.ndarray:
        """Each seed's final AP."""
        return np.array([run["scores"]["ap"] for run in self.runs])

    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Return steps from 0, and the mean AP after them."""
        means = np.mean([[0, *run["curve"]] for run in self.runs], axis=0)
        return np.linspace(0, self.runs[0]["schedule"]["steps"], len(means)), means


Cells = dict[tuple[str, str], dict[str, Arm]]


def add_selection(parser: argparse.ArgumentParser) -> None:
    """Add the options that say which runs are meant."""
    parser.add_argument("sets", nargs="*", help="prepared sets; NAME:STEPS sets the length of its runs")
    parser.add_argument("--rules", nargs="+", choices=RULES, default=list(RULES), help="(default: both)")
    parser.add_argument("--policies", nargs="+", choices=POLICIES, default=POLICIES, help="(default: all)")
    parser.add_argument(
        "--recipe", choices=RECIPES, default="cpu", help="network and schedule (default: cpu)"
    )


def selected(options: argparse.Namespace) -> Iterator[tuple[str, str, dict[str, Arm]]]:
    """Yield each set and rule with its arms, whose runs are only the definitions."""
    for word in options.sets:
        name, recipe = _name_and_recipe(word, RECIPES["quick" if options.quick else options.recipe])
        packed, chosen = options.store.read_set(name)
        fingerprint, seeds = packed.fingerprint, range(options.seeds)
        for rule in options.rules:
            yield name, rule, {
                policy: Arm(choice, [define(fingerprint, rule, recipe, choice["anchors"], x) for x in seeds])
                for policy, choice in chosen[rule].items()
                if policy in options.policies
            }  # fmt: skip


def _name_and_recipe(word: str, recipe: Recipe) -> tuple[str, Recipe]:
    (name, _, steps), schedule = word.partition(":"), recipe.schedule
    if steps and not (steps.isdecimal() and int(steps) and int(steps) % schedule.checkpoints == 0):
        raise aj.InputError(f"the steps in {word} must be a multiple of {schedule.checkpoints}, above 0")
    return name, recipe._replace(schedule=schedule._replace(steps=int(steps or schedule.steps)))


def gather(options: argparse.Namespace) -> Cells:
    """Return the selected runs that have finished, by set and rule, then by policy."""
    cells: Cells = {}
    for name, rule, arms in selected(options):
        for policy, arm in arms.items():
            if runs := list(filter(None, map(options.store.find, arm.runs))):
                cells.setdefault((name, rule), {})[policy] = arm._replace(runs=runs)
    if not cells:
        raise aj.InputError(
            f"{options.store.folder} has no such runs: run experiments.training.compare first"
        )
    return cells


def steps_to_reach(steps: np.ndarray, curve: np.ndarray, goal: float) -> float | None:
    """Return the step at which a curve, straight between its points, first reaches the goal, if it does."""
    reached = np.flatnonzero(curve[1:] >= goal - 1e-9)
    if not len(reached):
        return None
    around = slice(reached[0], reached[0] + 2)
    return float(np.interp(goal, curve[around], steps[around]))


def print_scores(cells: Cells) -> None:
    """Print every arm's scores."""
    print(*{run["machine"] for arms in cells.values() for arm in arms.values() for run in arm.runs}, sep="\n")
    header = (
        "Set",
        "Rule",
        "Anchors",
        "Verdict",
        "Seeds",
        "Mean IoU",
        *TITLES.values(),
        "Steps to stock's AP",
    )
    print_table(header, (row for cell, arms in cells.items() for row in _score_rows(cell, arms)))


def _score_rows(cell: tuple[str, str], arms: dict[str, Arm]) -> Iterator[tuple[object, ...]]:
    for policy, arm in arms.items():
        steps = steps_to_reach(*arm.curve(), arms["stock"].aps.mean()) if "stock" in arms else None
        scores = (mean_and_spread(arm.runs, column) for column in TITLES)
        iou = f"{100 * arm.choice['mean_iou']:.0f}"
        yield (
            *cell,
            policy,
            arm.choice["verdict"],
            len(arm.runs),
            iou,
            *scores,
            "" if steps is None else f"{steps:.0f}",
        )


def draw_curves(cells: Cells, path: Path) -> None:
    """Save the mean learning curves: a column for each set, and a row for each rule."""
    names, rules = (list(dict.fromkeys(column)) for column in zip(*cells, strict=True))
    policies = list(dict.fromkeys(policy for arms in cells.values() for policy in arms))
    figure = Figure(figsize=(1 + 2.4 * len(names), 0.5 + 2.3 * len(rules)), layout="constrained")
    panels, lines = figure.subplots(len(rules), len(names), squeeze=False, sharex="col"), {}
    for (name, rule), arms in cells.items():
        panel = panels[rules.index(rule), names.index(name)]
        for policy, arm in arms.items():
            style = {
                "color": f"C{policies.index(policy)}",
                "linestyle": ":" if policy == "autoanchor" else "-",
            }
            (lines[policy],) = panel.plot(*(column[1:] for column in arm.curve()), marker=".", **style)
        panel.set_title(f"{name}, {rule}", fontsize=10, parse_math=False)
    figure.supxlabel("steps")
    figure.supylabel("AP")
    figure.legend(lines.values(), lines.keys(), loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=80)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the script."""
    parser = parser_for(__doc__)
    add_selection(parser)
    parser.add_argument("--curves", type=Path, metavar="FILE.png", help="draw the learning curves there")
    options = parser.parse_args(arguments)
    options.sets = options.sets or options.store.names()
    try:
        cells = gather(options)
    except aj.InputError as error:
        parser.error(str(error))
    print_scores(cells)
    if options.curves:
        draw_curves(cells, options.curves)


if __name__ == "__main__":
    main()
