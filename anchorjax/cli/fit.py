"""`anchorjax fit` and `anchorjax check`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from anchorjax.cli import runtime
from anchorjax.cli.command import JsonFlag
from anchorjax.cli.label_flags import LabelFlags
from anchorjax.cli.model_flags import ModelFlags
from anchorjax.report import scores
from anchorjax.report.progress import progress
from anchorjax.report.text import as_json

if TYPE_CHECKING:
    from anchorjax.labels import Dataset
    from anchorjax.problem import Options

PANEL = "Objective"

AnchorsFlag = Annotated[
    str | None,
    typer.Option(
        metavar='"10,13 16,30 …"',
        help="Your present anchors, in place of the model's: input pixels, finest level first.",
        rich_help_panel="Model",
    ),
]


@dataclass(frozen=True)
class GoalFlags:
    """What good anchors achieve. Each defaults to the model's own."""

    objective: Annotated[
        str | None,
        typer.Option(metavar="iou|ratio", help="How a box matches an anchor.", rich_help_panel=PANEL),
    ] = None
    recall_weight: Annotated[
        float | None,
        typer.Option(
            metavar="X", help="The weight of recall beside the mean match: 0.1.", rich_help_panel=PANEL
        ),
    ] = None
    scale_jitter: Annotated[
        float | None,
        typer.Option(
            metavar="X", help="Training scales boxes by 1 ± X: 0.5 for a YOLO, else 0.", rich_help_panel=PANEL
        ),
    ] = None

    def options(self) -> "Options":
        """Return the flags as the library's keywords."""
        return {
            "objective": self.objective,
            "recall_weight": self.recall_weight,
            "scale_jitter": self.scale_jitter,
        }


def fit(
    labels: LabelFlags,
    model: ModelFlags,
    goal: GoalFlags,
    k: Annotated[
        int | None, typer.Option("-k", metavar="N", help="How many anchors, if not the model's number.")
    ] = None,
    anchors: AnchorsFlag = None,
    seed: Annotated[
        int, typer.Option(metavar="N", help="The same labels and seed give the same anchors.")
    ] = 0,
    json: JsonFlag = False,
) -> None:
    """Find the best anchors for your labels, and print them ready to paste."""
    detector, data = model.detector(), _prepare(labels)
    from anchorjax import fitting

    with progress("Fitting"):
        result = fitting.fit(data, k, model=detector, anchors=anchors, seed=seed, **goal.options())
    name = "stock" if anchors is None else "given"
    typer.echo(as_json(scores.fit_record(result, data)) if json else scores.fit_text(result, data, name))


def check(
    labels: LabelFlags,
    model: ModelFlags,
    goal: GoalFlags,
    anchors: AnchorsFlag = None,
    json: JsonFlag = False,
) -> None:
    """Score the model's present anchors on your labels."""
    detector, data = model.detector(), _prepare(labels)
    from anchorjax import scoring

    with progress("Scoring"):
        result = scoring.check(data, detector, anchors=anchors, **goal.options())
    name = "stock" if anchors is None else "given"
    typer.echo(as_json(scores.check_record(result, data)) if json else scores.check_text(result, data, name))


def _prepare(labels: LabelFlags) -> "Dataset":
    with progress("Reading labels"):
        data = labels.load()
    runtime.start_jax()
    return data
