"""From paths to a `Dataset`: recognise each source, read it, and find its images' sizes."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from typing import Any

from anchorjax.errors import InputError
from anchorjax.labels.combine import join, note_repeats, one_export
from anchorjax.labels.dataset import Dataset
from anchorjax.labels.files import NotLabelsError, extension
from anchorjax.labels.images import ImageFinder
from anchorjax.labels.manifest import Manifest, hints_near, labels_of_list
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
from anchorjax.labels.scan import in_split, nothing_in, scan
from anchorjax.resize import Size, parse_size

Source = str | os.PathLike[str]


@dataclass
class _Loader:
    """Reads sources under one set of options, and no file twice."""

    format: str | None
    split: str | None
    image_size: Size | None
    manifests: list[Manifest] = field(default_factory=list)
    seen: dict[str, set[str]] = field(default_factory=dict)
    finder: ImageFinder = field(default_factory=ImageFinder)

    def unseen(self, files: Sequence[str]) -> list[str]:
        names_in = cache(lambda folder: self.seen.setdefault(os.path.realpath(folder), set()))
        fresh = []
        for file in files:
            folder, _, name = file.rpartition(os.sep)
            if name not in (names := names_in(folder)):
                names.add(name)
                fresh.append(file)
        return fresh

    def read(self, format: str, files: list[str], manifest: Manifest | None = None) -> list[Dataset]:
        """Read files of one format. Of several, those that turn out to hold no labels are passed over."""
        if not (files := self.unseen(files)):
            return []
        module, _, per_image = FORMATS[format]
        read = import_module(f"anchorjax.labels.formats.{module}").read
        if format == "yolo":
            readings = [
                read(files, *((manifest.names, manifest.pose_length) if manifest else hints_near(files[0])))
            ]
        elif per_image:
            readings = [read(files)]
        else:
            readings, refusals = [], []
            for file in files:
                try:
                    readings.append(read(file))
                except NotLabelsError as error:
                    refusals.append(error)
            if not readings:
                raise refusals[0]
        for reading in readings:
            self.finder.measure(reading, per_image=per_image)
        return [join([reading.finish(format).with_image_size(self.image_size) for reading in readings])]

    def read_file(self, path: str) -> list[Dataset]:
        kind = recognise(path)
        if kind in (YAML, DARKNET_DATA):
            manifest = Manifest.read(path, kind)
            self.manifests.append(manifest)
            return self.read(self.format or "yolo", manifest.label_files(self.split or "train"), manifest)
        if self.split and not in_split("", [path], self.split):
            raise InputError(
                f"{path} has no split {self.split!r}: only a yaml, a .data file or a folder has splits"
            )
        if kind == IMAGE_LIST and self.format in (None, "yolo"):
            if not (files := labels_of_list(path)):
                raise InputError(f"no boxes in {path}: it lists images, and no label file was found for any")
            return self.read("yolo", files)
        format = self.format or ("csv" if kind == SIZES else kind)
        if not format:
            raise refusal(path)
        return self.read(format, [path])

    def read_folder(self, folder: str, *, follow: bool = True) -> list[Dataset]:
        found = scan(folder, self.format)
        manifests = [*found.get(YAML, ()), *found.get(DARKNET_DATA, ())]
        groups = {format: found[format] for format in FORMATS if format in found}
        if not groups and SIZES in found:
            groups = {"csv": found[SIZES]}
        if self.format:  # Files that are taken for another format are read as this one only if none is.
            misread = [
                file
                for kind, files in found.items()
                if kind is None
                or (kind in FORMATS and FORMATS[kind].extensions == FORMATS[self.format].extensions)
                for file in files
                if extension(file) in FORMATS[self.format].extensions
            ]
            groups = {self.format: groups.get(self.format) or misread}
        if self.split:
            groups = {format: in_split(folder, files, self.split) for format, files in groups.items()}
        exports, refusals = [], []
        for format, files in groups.items():
            try:
                exports += self.read(format, files)
            except NotLabelsError as error:
                refusals.append(error)
        if exports:
            return [one_export(folder, exports)]
        if refusals:
            raise refusals[0]
        if any(groups.values()):
            return []  # Another of the paths had them all.
        if len(manifests) == 1:
            return self.read_file(manifests[0])
        for twin in self.finder.twins(folder, [], IMAGE_FOLDERS, LABEL_FOLDERS) if follow else ():
            return self.read_folder(twin, follow=False)
        wanted = f"{self.format or ''} label files".strip() + (
            f" of the split {self.split!r}" if self.split else ""
        )
        raise nothing_in(folder, found, wanted)

    def read_path(self, path: str) -> list[Dataset]:
        if os.path.isdir(path):
            return self.read_folder(path)
        if os.path.isfile(path):
            return self.read_file(path)
        raise InputError(
            f"{path} is neither a file nor a folder" if os.path.lexists(path) else f"{path} does not exist"
        )

    def read_validation(self) -> Dataset | None:
        """Read what the manifests' validation splits hold beyond the files that were loaded."""
        loader, parts = replace(self, seen={folder: set(names) for folder, names in self.seen.items()}), []
        for manifest in self.manifests:
            try:
                files = manifest.label_files("val")
            except InputError:
                continue
            parts += loader.read(self.format or "yolo", files, manifest)
        return join(parts) if any(map(len, parts)) else None


def _is_frame(source: Any) -> bool:
    return hasattr(type(source), "columns")


def load(
    *paths: Source | Sequence[Source] | Any,
    format: str | None = None,
    split: str | None = None,
    image_size: Size | None = None,
) -> Dataset:
    """Read labels, recognising their format from their content.

    Args:
        *paths: Label files, folders of them, a data set's yaml or `.data` file, or lists of images; a list
            of paths works too. So does one data frame or array, as in `Dataset.from_frame` and
            `Dataset.from_arrays`.
        format: The label format, to overrule what is recognised.
        split: Which split to read. A yaml or `.data` file means `"train"` by default, and a folder all.
        image_size: The size of every image whose own is neither in the labels nor in its header.

    Raises:
        InputError: A path is missing, a file is corrupt or in no known format, or there is no box.
    """
    if len(paths) == 1 and _is_frame(paths[0]):
        return Dataset.from_frame(paths[0], image_size=image_size)
    if len(paths) == 1 and len(getattr(paths[0], "shape", ())) == 2:
        return Dataset.from_arrays(paths[0], image_size=image_size)
    sources = [
        one
        for path in paths
        for one in (path if isinstance(path, Iterable) and not isinstance(path, str | bytes) else [path])
    ]
    if not sources or not all(isinstance(path, str | os.PathLike) and os.fspath(path) for path in sources):
        raise InputError(f"load needs the paths of label files or folders; got {str(sources)[:100]}")
    names = [os.path.normpath(os.path.expanduser(path)) for path in sources]
    size = None if image_size is None else parse_size(image_size, "image size")
    loader = _Loader(None if format is None else format_named(format), split, size)
    data = join([part for name in names for part in loader.read_path(name)])
    data = note_repeats(data.require_boxes(", ".join(names[:3]) + (", …" if len(names) > 3 else "")))
    if corrupt := loader.finder.corrupt:
        note = f"the size of {len(corrupt):,} corrupt or unsupported images could not be read, such as {corrupt[0]}"
        data = replace(data, notes=(*data.notes, note))
    return replace(data, read_validation=loader.read_validation) if loader.manifests else data
