"""Results as tables in a notebook."""

from anchorjax.report import wording
from anchorjax.report.page import render
from anchorjax.report.sweep import recommendation, sweep_rows
from anchorjax.results import Assessment, Sweep


def assessment_html(result: Assessment) -> str:
    """Return the scores and the anchors."""
    return render("notebook.html", tables=[wording.score_rows(result), wording.anchor_rows(result)])


def sweep_html(sweep: Sweep) -> str:
    """Return the trials and the recommendation."""
    return render(
        "notebook.html", tables=[sweep_rows(sweep)], note=f"{recommendation(sweep)}: {sweep.reason}"
    )
