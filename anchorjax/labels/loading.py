"""From paths to a `Dataset`: recognise each source, read it, and find its images' sizes."""

# Paths stay text, because a `Path` costs as much to build as a label file does to read.
# ruff: noqa: PTH111, PTH112, PTH113, PTH120, PTH202

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from itertools import chain
from typing import Any

from anchorjax.base.errors import InputError
from anchorjax.base.files import NotLabelsError, extension
from anchorjax.base.resize import Size, parse_size
from anchorjax.labels.columns import Columns, from_option
from anchorjax.labels.combine import (
    join,
    note_like_classes,
    note_passed_over,
    note_repeats,
    noted,
    one_export,
)
from anchorjax.labels.dataset import Dataset, counted
from anchorjax.labels.images import ImageFinder
from anchorjax.labels.manifest import Hints, Manifest, hints_near, labels_of_list
from anchorjax.labels.origins import STRAY, some_files
from anchorjax.labels.paths import IMAGE_FOLDERS, LABEL_FOLDERS
from anchorjax.labels.recognise import (
    DARKNET_DATA,
    FORMATS,
    IMAGE_LIST,
    SIZES,
    YAML,
    format_named,
    recognise,
    refusal,
)
from anchorjax.labels.scan import (
    Found,
    files_of,
    in_split,
    nothing_in,
    scan,
    split_off_siblings,
    without_predictions,
)
from anchorjax.labels.sense import Way
lazy from anchorjax.labels.reading import Reading


def _each_with_labels[Item, Value](read: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
    """Read each item, passing over those that hold no labels unless all are such."""
    values, refusals = [], []
    for item in items:
        try:
            values.append(read(item))
        except NotLabelsError as error:
            refusals.append(error)
    if refusals and not values:
        raise refusals[0]
    return values


def _only_manifest(found: Found) -> str | None:
    """Return the one yaml or `.data` file of a folder that describes a data set, if there is just one."""
    described = []
    for kind in (YAML, DARKNET_DATA):
        for path in found.get(kind, ()):
            with suppress(InputError):
                described += [path] if "train" in Manifest.read(path, kind).entries else []
    return described[0] if len(described) == 1 else None


def _real_paths(files: Iterable[str]) -> Iterator[str]:
    real = cache(os.path.realpath)
    return (real(folder) + os.sep + name for folder, _, name in (file.rpartition(os.sep) for file in files))


@dataclass
class _Loader:
    """Reads sources under one set of options.

    Attributes:
        notes: What was decided while files were looked for.
        manifests: The yaml and `.data` files met so far.
        done: The real paths of the files that earlier sources gave, none of which is read again.
        pending: Files that are still to be added to `done`, which a lone source never needs.
    """

    format: str | None
    split: str | None
    image_size: Size | None
    columns: Columns | None
    way: Way | None
    notes: list[str] = field(default_factory=list)
    manifests: list[Manifest] = field(default_factory=list)
    done: set[str] = field(default_factory=set)
    pending: list[str] = field(default_factory=list)
    finder: ImageFinder = field(default_factory=ImageFinder)

    def read(self, format: str, files: list[str], hints: Callable[[], Hints]) -> list[Dataset]:
        """Read files of one format, as one data set; as none if all were read before."""
        self.done.update(_real_paths(self.pending))
        self.pending = []
        if self.done:
            files = [
                file for file, real in zip(files, _real_paths(files), strict=True) if real not in self.done
            ]
        if not files:
            return []
        if self.columns:
            format = self._format_for_columns(files[0], format)
        readings = self._readings(format, files, hints)
        self.pending = files
        for reading in readings:
            self.finder.measure(reading, per_image=FORMATS[format].per_image)
        return [join([counted(reading, format, self.way, self.image_size) for reading in readings])]

    def _format_for_columns(self, file: str, format: str) -> str:
        """Return the reader of a file whose columns the user names."""
        if format == "parquet" or self.format == "csv":
            return format
        if extension(file) in ("json", "jsonl", "ndjson", "xml"):
            raise InputError(
                f"--columns is for tables and text rows, and {file} is neither. Try --box-format"
            )
        return (
            "text-rows"
            if self.columns and self.columns.is_of_one_image and extension(file) == "txt"
            else "csv"
        )

    def _readings(self, format: str, files: list[str], hints: Callable[[], Hints]) -> list[Reading]:
        entry = FORMATS[format]
        read = getattr(import_module(f"anchorjax.labels.formats.{entry.module}"), entry.reader)
        options: tuple[Any, ...] = (self.columns,) if self.columns else ()
        if format == "yolo":
            names, pose_length = hints()
            options = names, 0 if self.way and self.way.layout == "points" else pose_length
        if not (entry.per_image or entry.mark):
            return _each_with_labels(lambda file: read(file, *options), files)
        reading = read(files, *options)
        if format == "text-rows" and self.columns:
            reading.name_classes(hints().names)
        return [reading]

    def read_under(self, root: str, format: str, files: list[str]) -> list[Dataset]:
        return self.read(format, files, lambda: hints_near(self.finder, files[0], root))

    def read_split(self, manifest: Manifest, files: list[str]) -> list[Dataset]:
        kind = recognise(files[0])  # A split may be a file of boxes, and not a list of images.
        format = kind if kind in FORMATS and not FORMATS[kind].per_image else "yolo"
        return self.read(self.format or format, files, lambda: manifest.hints)

    def read_file(self, path: str) -> list[Dataset]:
        kind, home = recognise(path), os.path.dirname(path)
        if kind in (YAML, DARKNET_DATA):
            self.manifests.append(manifest := Manifest.read(path, kind))
            manifest.notes = self.notes
            return self.read_split(manifest, manifest.label_files(self.split or "train"))
        if self.split and not in_split(home, [path], self.split, per_image=False):
            raise InputError(
                f"{path} has no split {self.split!r}: a yaml, a .data file or a folder has splits"
            )
        if (
            kind == IMAGE_LIST
            and self.format in (None, "yolo")
            and (not self.columns or self.columns.is_of_one_image)
        ):
            if not (files := labels_of_list(path, self.notes)):
                raise InputError(f"no boxes in {path}: it lists images, and no label file was found for any")
            return self.read_under(home, "yolo", files)
        if not (
            format := self.format
            or ("csv" if kind == SIZES or (self.columns and kind != "parquet") else kind)
        ):
            raise refusal(path)
        return self.read_under(home, format, [path])

    def _label_files(self, folder: str, found: Found) -> dict[str, list[str]]:
        """Return the files to read under a folder, by format."""
        if self.format:
            groups = {self.format: files_of(found, self.format)}
        elif self.columns:
            names = ["text-rows"] * self.columns.is_of_one_image + ["parquet", "csv"]
            choices = ({name: files} for name in names if (files := files_of(found, name, recognised=False)))
            groups = next(choices, {})
        else:
            groups = {name: found[name] for name in FORMATS if name in found} or {"csv": found.get(SIZES, [])}
        if self.split:
            groups = {
                name: in_split(folder, files, self.split, per_image=FORMATS[name].per_image)
                for name, files in groups.items()
            }
        return {name: files for name, files in groups.items() if files}

    def read_folder(self, folder: str) -> list[Dataset]:
        found, outputs = without_predictions(folder, scan(folder))
        what = (
            "Folders left out because detectors write their predictions there (give their paths to read them)"
        )
        self.notes += some_files(what, outputs)
        groups = self._label_files(folder, found)
        if (not groups or (self.split and "yolo" in found)) and (manifest := _only_manifest(found)):
            return self.read_file(manifest)
        if groups:
            exports = _each_with_labels(lambda group: self.read_under(folder, *group), groups.items())
            return (
                [note_passed_over(one_export(folder, list(chain(*exports))), found)] if any(exports) else []
            )
        for twin in self.finder.twins(folder, [], IMAGE_FOLDERS, LABEL_FOLDERS):  # It is a folder of images.
            if self._label_files(twin, scan(twin)):
                return self.read_folder(twin)
        wanted = f"{self.format} files" if self.format else "label files"
        raise nothing_in(folder, found, f"{wanted} of the split {self.split!r}" if self.split else wanted)

    def read_path(self, path: str) -> list[Dataset]:
        if not os.path.isdir(path) and not os.path.isfile(path):
            raise InputError(
                f"{path} {'is no file or folder' if os.path.lexists(path) else 'does not exist'}"
            )
        return self.read_folder(path) if os.path.isdir(path) else self.read_file(path)

    def read_paths(self, paths: list[str]) -> list[Dataset]:
        if len(paths) == 1:
            return self.read_path(paths[0])
        siblings, others = split_off_siblings(paths)
        groups = [
            self.read_under(os.path.dirname(files[0]), self.format or format, files)
            for format, files in siblings.items()
        ]
        # An empty list beside others, such as a split with no images, is no reason to stop.
        filled = [path for path in others if not os.path.isfile(path) or os.path.getsize(path)]
        return list(chain(*groups, *map(self.read_path, filled if filled or groups else others)))

    def read_validation(self) -> Dataset | None:
        """Read what the manifests' validation splits hold beyond the files that were loaded."""
        loader, parts = replace(self, done=set(self.done), finder=ImageFinder()), []
        for manifest in self.manifests:
            try:
                files = manifest.label_files("val")
            except InputError:
                continue
            parts += loader.read_split(manifest, files)
        return join(parts) if any(map(len, parts)) else None


def _path_names(paths: Sequence[Any]) -> list[str]:
    several = [
        path if isinstance(path, Iterable) and not isinstance(path, str | bytes) else [path] for path in paths
    ]
    sources = list(chain(*several))
    if not sources or not all(isinstance(path, str | os.PathLike) and os.fspath(path) for path in sources):
        raise InputError(f"load needs the paths of label files or folders; got {str(sources)[:100]}")
    return list(dict.fromkeys(os.path.normpath(os.path.expanduser(os.fsdecode(path))) for path in sources))


def load(
    *paths: Any,
    format: str | None = None,
    split: str | None = None,
    image_size: Size | None = None,
    columns: str | Iterable[str] | None = None,
    box_format: str | None = None,
) -> Dataset:
    """Read labels, recognising their format from their content.

    Args:
        *paths: Label files, folders of them, a data set's yaml or `.data` file, or lists of images; a list
            of paths works too. So does one data frame or array, as in `Dataset.from_frame` and
            `Dataset.from_arrays`.
        format: The label format, to overrule what is recognised.
        split: Which split to read. A yaml or `.data` file means `"train"` by default, and a folder all.
        image_size: The size of every image whose own is neither in the labels nor in its header.
        columns: The columns of a table or of text rows, in order, such as `"image,-,x,y,w,h"`. A `-` leaves
            one out.
        box_format: What a box's four numbers mean, such as `"xyxy"`, `"xywh"` or `"cxcywh-percent"`. It
            overrules the format's own rule, and the boxes are then not checked against other readings.

    Raises:
        InputError: A path is missing, a file is corrupt or in no known format, there is no box, or the boxes
            would fit their images far better if they were read another way.
    """
    if len(paths) == 1 and hasattr(type(paths[0]), "columns"):
        return Dataset.from_frame(paths[0], image_size=image_size, columns=columns, box_format=box_format)
    if len(paths) == 1 and len(getattr(paths[0], "shape", ())) == 2:
        if columns is not None:
            raise InputError("columns is for tables and text rows. For an array, give box_format")
        return Dataset.from_arrays(paths[0], layout=box_format, image_size=image_size)
    names = _path_names(paths)
    size = None if image_size is None else parse_size(image_size, "image size")
    loader = _Loader(
        None if format is None else format_named(format),
        split,
        size,
        None if columns is None else from_option(columns),
        None if box_format is None else Way.named(box_format),
    )
    data = join(loader.read_paths(names))
    data = note_repeats(data.require_boxes(", ".join(names[:3]) + (", …" if len(names) > 3 else "")))
    strays = [data.skipped[row].file for row in data.skipped.rows(STRAY)]
    data = noted(
        note_like_classes(data),
        *loader.notes,
        *some_files("Corrupt images, or of an unknown type", loader.finder.corrupt),
        *some_files("Files that lie among the labels but hold none", strays),
    )
    return replace(data, read_validation=loader.read_validation) if loader.manifests else data
