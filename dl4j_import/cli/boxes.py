"""`predict --draw`: copies of the images, with a detector's boxes on them."""

from __future__ import annotations

import colorsys
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dl4j_converters.errors import ExportError, ModelError, Remedy, UnsupportedError, located
from dl4j_converters.loaders.images import Images, pictures
from dl4j_import.pipeline.answers import Answers
from dl4j_import.pipeline.boxes import Box
from dl4j_import.pipeline.predicting import OnError

# Steps of this size around the hues keep any number of classes apart.
_GOLDEN_RATIO = 0.618


class Drawer:
    def __init__(self, folder: Path, loader: object, inputs: Sequence[str], force: bool) -> None:
        if not isinstance(loader, Images) or "-" in inputs:
            raise UnsupportedError(
                "--draw needs image files that are read by the loader of images, and not standard "
                "input or a function",
                Remedy("omit", "draw"),
            )
        self._inputs = {Path(each).resolve() for each in inputs}
        if not self._inputs.isdisjoint([folder.resolve(), *folder.resolve().parents]):
            raise ExportError(
                f"{folder} is among the inputs, where drawings would be taken for data; give "
                "--draw another folder",
                Remedy("set", "draw"),
            )
        self._folder, self._loader, self._force = folder, loader, force
        self._stems: Counter[str] = Counter()
        self._classes: dict[str, int] = {}

    def along(self, results: Iterable[Answers], on_error: OnError) -> Iterator[Answers]:
        for answers in results:
            for each in answers:
                try:
                    with located(each.input):
                        image = self._with_boxes(Path(each.input), each.boxes or [])
                        self._save(image, Path(each.input).stem)
                except ModelError as error:
                    on_error(error)
            yield answers

    def _with_boxes(self, file: Path, boxes: Sequence[Box]) -> Image.Image:
        image = next(pictures(self._loader, file)).original()
        stroke = 1 + max(image.size) // 400
        pen, font = ImageDraw.Draw(image), ImageFont.load_default(4 + 6 * stroke)
        finite = [box for box in boxes if np.isfinite(astuple(box)[1:]).all()]
        for box in sorted(finite, key=lambda box: box.confidence):
            hue = self._classes.setdefault(box.label, len(self._classes)) * _GOLDEN_RATIO % 1
            colour = tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.6, 1))
            corners = np.reshape([box.x1, box.y1, box.x2, box.y2], (2, 2))
            edges = corners.clip(0, np.subtract(image.size, 1)).ravel().tolist()
            pen.rectangle(edges, outline=colour, width=stroke)
            caption = f" {box.label} {box.confidence:.2f} "
            pen.rectangle(pen.textbbox(edges[:2], caption, font), fill=colour)
            pen.text(edges[:2], caption, "black", font)
        return image

    def _save(self, image: Image.Image, stem: str) -> None:
        # Images of several folders may share a name, and a file system may ignore its case.
        self._stems[stem.lower()] += 1
        count = self._stems[stem.lower()]
        target = self._folder / f"{stem}.boxes{count if count > 1 else ''}.png"
        if target.resolve() in self._inputs:
            raise ExportError(f"its drawing, {target}, would replace one of the inputs")
        encoded = io.BytesIO()
        image.save(encoded, "PNG")
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            if self._force:
                target.unlink(missing_ok=True)
            with target.open("xb") as file:
                file.write(encoded.getvalue())
        except OSError as error:
            if isinstance(error, FileExistsError) and self._folder.is_dir():
                cause = f"{target} exists already; pass --force to replace it"
                raise ExportError(cause, Remedy("set", "force", True)) from error
            raise ExportError(f"cannot write {target}: {error.strerror}") from error
