"""Pack a set for training, and choose its anchors under every policy.

    python -m experiments.training.prepare BCCD/Annotations --images BCCD/JPEGImages --name bccd
    python -m experiments.training.prepare visdrone.csv --render --name tiny

Without labels it renders scenes from generated ones. AutoAnchor needs the yolov5 package (`make peers`).
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import anchorjax as aj
from anchorjax.synthetic import write_street_scenes
from experiments.measure import print_table
from experiments.training import policies
from experiments.training.runs import Store, parser_for, positive
from experiments.training.sets import Packed, pack_photographs, pack_scenes

SIZE, SCENES = 320, 1000


def add(store: Store, name: str, packed: Packed) -> None:
    """Keep a set with its anchors, and print them."""
    chosen = policies.choose(packed.training_labels(), packed.size)
    store.add_set(name, packed, chosen)
    kind = "rendered scenes" if packed.is_rendered else "images"
    print(f"{name}: {len(packed.boxes)} {kind} of {packed.size} px, {packed.mask.sum()} boxes")
    if "autoanchor" not in chosen["darknet"]:
        print("The yolov5 package is not installed, so AutoAnchor is left out.")
    print_table(
        ("Rule", "Policy", "Mean IoU", "Verdict", "Anchors"),
        (
            (rule, policy, f"{100 * one['mean_iou']:.1f}", one["verdict"], _text(one["anchors"]))
            for rule, by_policy in chosen.items()
            for policy, one in by_policy.items()
        ),
    )


def add_generated(store: Store, *, quick: bool) -> str:
    """Make sure that the store has the set for scripts that are given no data, and return its name."""
    name = "generated-quick" if quick else "generated"
    print("No data was given, so this runs on scenes rendered from generated labels.")
    if name not in store.names():
        with tempfile.TemporaryDirectory() as folder:
            labels = aj.load(write_street_scenes(Path(folder) / "labels.csv"))
        add(store, name, pack_scenes(labels, *((64, 60) if quick else (160, SCENES))))
    return name


def _text(anchors: list[list[float]]) -> str:
    return " ".join(f"{w:.0f},{h:.0f}" for w, h in anchors)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the script."""
    parser = parser_for(__doc__, seeds=False)
    parser.add_argument("labels", nargs="?", type=Path, help="any labels that anchorjax reads")
    parser.add_argument("--name", help="what to call the set (default: after the labels)")
    parser.add_argument("--images", type=Path, help="a folder with the images (default: the labels' parent)")
    parser.add_argument("--most", type=positive(int), help="keep only so many photographs, for speed")
    parser.add_argument("--render", action="store_true", help="paint scenes in the places of the boxes")
    parser.add_argument("--size", type=int, default=SIZE, help=f"the input's side (default: {SIZE})")
    parser.add_argument("--scenes", type=int, default=SCENES, help=f"how many to render (default: {SCENES})")
    options = parser.parse_args(arguments)
    if options.size < 32 or options.size % 32:
        parser.error(f"--size must be a multiple of 32; got {options.size}")
    if options.labels is None:
        add_generated(options.store, quick=options.quick)
        return
    try:
        data = aj.load(options.labels)
        if options.render:
            packed = pack_scenes(data, options.size, options.scenes)
        else:
            folder = options.images or options.labels.parent
            packed = pack_photographs(data, folder, options.size, most=options.most)
        add(options.store, options.name or options.labels.stem, packed)
    except aj.InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
