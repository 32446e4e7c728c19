"""A choice of an output's pictures, made small enough to lie in a page."""

import base64
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image

from ..program import Json

MOST_PIXELS_A_SIDE = 512
MOST_BYTES_AS_PNG = 100_000

Item = TypeVar("Item")


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    """With the last, and unless `most` is 1, the first."""
    count = min(most, len(items))
    places = np.linspace(len(items) - 1, 0, count).round().astype(int)
    return [items[index] for index in places[::-1]]


def as_address(picture: Image.Image) -> str:
    small = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    small.thumbnail((MOST_PIXELS_A_SIDE, MOST_PIXELS_A_SIDE))
    data, kind = io.BytesIO(), "png"
    small.save(data, kind)
    if data.tell() > MOST_BYTES_AS_PNG:
        data, kind = io.BytesIO(), "webp"
        small.save(data, kind, quality=80)
    return f"data:image/{kind};base64,{base64.b64encode(data.getvalue()).decode()}"


def picture_outputs(job: Json) -> list[str]:
    return [name for name, each in job["outputs"].items() if each["format"] in ("png", "apng")]


def animation_steps(job: Json, output: Json, count: int) -> Sequence[int]:
    if output["steps_file"]:
        return list(np.load(Path(job["folder"], output["steps_file"]))[:count].tolist())
    if output["every"]:
        return range(output["from"], output["from"] + count * output["every"], output["every"])
    return [job["step"]] if output["frames"] is None else []


def pictures_of(job: Json, name: str, most: int) -> Iterator[tuple[int, str]]:
    """Each one's step, and the picture as a data address."""
    output = job["outputs"][name]
    path = Path(job["folder"], output["file"])
    if path.is_dir():
        files = sorted(
            (int(each.stem), each) for each in path.glob("*.png") if each.stem.isdecimal()
        )
        for step, file in evenly(files, most):
            with Image.open(file) as picture:
                yield step, as_address(picture)
    elif path.exists() and output["frames"] != 0:
        with Image.open(path) as animation:
            steps = animation_steps(job, output, getattr(animation, "n_frames", 1))
            for index in evenly(range(len(steps)), most):
                animation.seek(index)
                yield steps[index], as_address(animation)
