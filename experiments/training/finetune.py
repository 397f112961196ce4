"""Fine-tune a Darknet network on your photographs, with its current anchors and with fitted ones.

    python -m experiments.training.finetune data.yaml yolo-fastest-1.1.cfg yolo-fastest-1.1.weights

It prints what each scores on the validation images. Both start from the weights, with new heads for your
classes. Finished runs are kept, so a second call resumes, or only prints.
"""

import argparse
import hashlib
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

import anchorjax as aj
from anchorjax.base.text import pairs
from anchorjax.configs.write import write_config
from anchorjax.fitting.models import choose_detector
from anchorjax.frameworks.common.source import Source
from anchorjax.frameworks.darknet.cfg import DarknetCfg
from experiments.training.layers import read_layers
from experiments.training.runs import Schedule, parser_for, positive
from experiments.training.scores import Found, all_scores
from experiments.training.sets import ImageSet, pack_photographs
from experiments.training.trainer import Plan, train
from experiments.training.trials import Trial, print_trials
from experiments.training.weights import Weights, read_weights, starting_weights


def _listed_anchors(cfg: DarknetCfg) -> np.ndarray:
    """Return the list of anchors into which the heads' masks point."""
    if defect := cfg.detector.defect:
        raise aj.InputError(f"correct the cfg first. {defect}")
    return cfg.heads[0].anchors


def _run(data: ImageSet, plan: Plan, pretrained: Weights, anchors: np.ndarray, seed: int) -> dict:
    ((found,),) = train(data, plan, starting_weights(plan.layers, seed, pretrained), anchors[None], seed)
    return {"scores": all_scores(Found.truth(*data.held_out[1:]), found)}


def _compare(options: argparse.Namespace) -> None:
    current = DarknetCfg(Source.read(options.cfg))
    _listed_anchors(current)
    pretrained = read_weights(options.weights, read_layers(current.source))
    model = choose_detector(options.cfg, trainer=options.trainer)
    size = options.size or max(model.resize.size_wh)
    if size % model.strides[-1]:
        raise aj.InputError(
            f"--size must be a multiple of the largest stride, {model.strides[-1]}; got {size}"
        )
    folder = options.images or options.labels.parent
    packed = pack_photographs(aj.load(options.labels), folder, size, model.resize.rule)
    labels, data = packed.training_labels(), packed.unpack()
    print(
        f"Training on {packed.training_images:,} images of {size} px, scoring on {len(data.held_out.mask):,}."
    )
    print(f"The verdict is {aj.verdict(labels, model, size=size)}")
    with tempfile.TemporaryDirectory() as scratch:
        written = write_config(aj.fit(labels, model=model, size=size), Path(scratch, "fitted.cfg"))
        fitted = DarknetCfg(Source.read(written.path))
    schedule = Schedule(2 if options.quick else options.steps, options.batch, options.rate, checkpoints=1)
    start, trials = hashlib.sha256(options.weights.read_bytes()).hexdigest(), []
    for name, cfg in (("current", current), ("fitted", fitted)):
        plan = Plan.of(model, read_layers(cfg.source, len(data.class_names)), schedule)
        print(f"The {name} anchors: {pairs(anchors := _listed_anchors(cfg))}", flush=True)
        definition = {"weights": start, "plan": plan, "anchors": anchors.tolist()}
        trials.append(Trial(name, definition, partial(_run, data, plan, pretrained, anchors)))
    print_trials(options, [(options.labels.name, packed, trials)], "optax", "pycocotools")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the script."""
    parser = parser_for(__doc__)
    add = parser.add_argument
    add("labels", type=Path, help="a data.yaml, or any labels that anchorjax reads")
    add("cfg", type=Path, help="the Darknet cfg that the weights were trained with")
    add("weights", type=Path, help="its .weights file, or one with its first layers")
    add("--images", type=Path, help="a folder with the images (default: the labels' parent)")
    add("--trainer", help="the program whose rule to train by, as in `anchorjax fit`")
    add("--size", type=positive(int), help="the side of the square input (default: the cfg's longer side)")
    add("--steps", type=positive(int), default=1000, help="batches in a run (default: 1000)")
    add("--batch", type=positive(int), default=8, help="images in a batch (default: 8)")
    add("--rate", type=positive(float), default=3e-3, help="the highest learning rate (default: 0.003)")
    options = parser.parse_args(arguments)
    try:
        _compare(options)
    except aj.InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
