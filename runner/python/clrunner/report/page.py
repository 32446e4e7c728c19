"""The report's HTML. All that comes from a job passes through `escape`."""

import base64
import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from html import escape
from importlib.resources import files

from PIL import Image

from ..dataset import params_of
from ..errors import Error
from ..program import Json
from .pictures import evenly, picture_outputs, pictures_of
from .plots import MOST_IN_A_LEGEND, plot_against, plot_curves
from .series import Curve, Numbers

GENERATOR = '<meta name="generator" content="clrunner">'
OFFLINE = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
ASSETS = "report.css", "sliders.js"

MOST_JOBS = 200
MOST_ROWS = 2_000  # of all sweeps together
MOST_COLUMNS = 24
MOST_PICTURES = 40  # behind one slider
FIGURE_BYTES = 16 << 20  # of all jobs together
SPANS_IN_A_SWEEP = 100

# What a file that is damaged, or is being replaced, may raise.
UNREADABLE = Error, OSError, ValueError, EOFError, SyntaxError, Image.DecompressionBombError


def shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.7g}"
    return "" if value is None else escape(str(value)[:2000])


def in_bytes(count: int | None) -> str | None:
    if not count:
        return None
    power = min((count.bit_length() - 1) // 10, 4)
    return f"{count / 1024**power:.4g} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def state_of(job: Json) -> str:
    return f'<span class="state {shown(job["state"])}">{shown(job["state"])}</span>'


def states_of(jobs: list[Json]) -> str:
    if jobs[0]["point"] is None:
        return state_of(jobs[0])
    states = [job["state"] for job in jobs]
    return " ".join(
        f'<span class="state {shown(state)}">{states.count(state):,} {shown(state)}</span>'
        for state in dict.fromkeys(states)
    )


def progress_of(job: Json) -> str:
    return f"{job['step']:,}" + (f" of {job['steps']:,}" if job["steps"] is not None else "")


def note(text: str) -> str:
    return f'<p class="note">{shown(text)}</p>'


def facts(title: str, pairs: Json) -> str:
    rows = "".join(
        f"<dt>{shown(name)}</dt><dd>{shown(value)}</dd>"
        for name, value in list(pairs.items())[: 4 * MOST_COLUMNS]
        if value is not None
    )
    return f"<div><h3>{title}</h3><dl>{rows}</dl></div>" if rows else ""


def table(head: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """The cells are HTML."""
    top = "".join(f"<th>{shown(name)}</th>" for name in head)
    body = "\n".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return (
        f'<div class="rows"><table><thead><tr>{top}</tr></thead><tbody>{body}</tbody></table></div>'
    )


def slider(name: str, pictures: Sequence[tuple[str, str]]) -> str:
    """From each picture's caption and address. It begins at the last."""
    if not pictures:
        return ""
    last = len(pictures) - 1
    images = "".join(
        f'<img src="{address}" alt="{shown(caption)}"{" hidden" * (index < last)}>'
        for index, (caption, address) in enumerate(pictures)
    )
    control = f'<input type="range" min="0" max="{last}" value="{last}" aria-label="{shown(name)}">'
    caption = f"<output>{shown(pictures[last][0])}</output>"
    return f'<div class="pictures">{images}{control * (last > 0)}{caption}</div>'


def point_name(job: Json) -> str:
    return ", ".join(f"{name}={value}" for name, value in job["point"].items())


def with_units(label: str, numbers: Numbers) -> str:
    units = numbers.variables[label].units
    return f"{label} ({units})" if units else label


def plot_series(label: str, numbers: Numbers) -> str:
    x_name, curves = numbers.curves(label)
    return plot_curves(x_name, with_units(label, numbers), curves)


def plot_points(label: str, points: Sequence[Numbers]) -> str:
    found = [(each, *each.curves(label, SPANS_IN_A_SWEEP)) for each in points]
    x_name = found[0][1]
    curves = [Curve(point_name(each.job), c[0].x, c[0].y) for each, x, c in found if x == x_name]
    return plot_curves(x_name, with_units(label, points[0]), curves)


def slide_steps(job: Json, name: str, room: int) -> str:
    pictures = [(f"step {step:,}", data) for step, data in pictures_of(job, name, MOST_PICTURES)]
    return slider(name, fitted(pictures, room))


def slide_points(jobs: Sequence[Json], name: str, room: int) -> str:
    pictures = [
        (f"{point_name(job)}, step {step:,}", data)
        for job in evenly(jobs, MOST_PICTURES)
        for step, data in pictures_of(job, name, 1)
    ]
    return slider(name, fitted(pictures, room))


def fitted(pictures: list[tuple[str, str]], room: int) -> list[tuple[str, str]]:
    largest = max((len(data) for _, data in pictures), default=1)
    return evenly(pictures, max(room // largest, 1))


class Page:
    """Each job may use its share of the room that is left."""

    def __init__(self) -> None:
        self.figure_bytes, self.rows = FIGURE_BYTES, MOST_ROWS
        self.jobs_left = self.sweeps_left = 1
        self.notes: list[str] = []

    def read_numbers(self, job: Json) -> tuple[Numbers, Json]:
        try:
            numbers = Numbers(job)
            return numbers, numbers.last_values()
        except UNREADABLE as error:
            self.notes.append(f"The numbers of {job['name']} cannot be read: {error}")
            return Numbers(job | {"outputs": {}}), {}

    def figures(
        self,
        plots: Iterable[tuple[str, Callable[[], str]]],
        sliders: Sequence[tuple[str, Callable[[int], str]]],
    ) -> str:
        share = self.figure_bytes // self.jobs_left
        each_slider = share // (len(sliders) + 1)
        wanted: list[tuple[str, Callable[[], str]]] = [
            (name, partial(make, each_slider)) for name, make in sliders
        ]
        wanted += plots
        made, used = [], 0
        for index, (caption, make) in enumerate(wanted):
            if used >= share:
                self.notes.append(f"{len(wanted) - index:,} more figures are left out, for room.")
                break
            try:
                if body := make():
                    made.append(f"<figure><figcaption>{shown(caption)}</figcaption>{body}</figure>")
                    used += len(body)
            except UNREADABLE as error:
                self.notes.append(f"{caption} cannot be shown: {error}")
        self.figure_bytes -= used
        return f'<div class="figures">{"".join(made)}</div>'

    def job(self, job: Json) -> str:
        numbers, last = self.read_numbers(job)
        if job.get("reason"):
            self.notes.append(job["reason"])
        run = {"step": progress_of(job)} | {
            key: job[key] for key in ("started", "finished", "device")
        }
        memory = {
            name: in_bytes(job.get(f"{key}_bytes"))
            for name, key in [
                ("now", "memory"),
                ("at most", "peak_memory"),
                ("on the GPU", "peak_gpu_memory"),
                ("budget", "budget"),
            ]
        }
        lists = {"Run": run, "Memory": memory, "Params": params_of(job), "Last values": last}
        plots = [(label, partial(plot_series, label, numbers)) for label in numbers.series()]
        sliders = [(name, partial(slide_steps, job, name)) for name in picture_outputs(job)]
        listed = "".join(facts(title, pairs) for title, pairs in lists.items())
        return f'<div class="facts">{listed}</div>{self.figures(plots, sliders)}'

    def sweep(self, jobs: list[Json]) -> str:
        swept = list(dict.fromkeys(name for job in jobs for name in job["point"]))
        jobs = sorted(
            jobs, key=lambda job: [(isinstance(v, str), v) for v in job["point"].values()]
        )
        params = [params_of(job) for job in jobs]
        numbers, last = zip(*map(self.read_numbers, jobs), strict=True)
        labels = list(dict.fromkeys(label for each in last for label in each))[:MOST_COLUMNS]

        plots: list[tuple[str, Callable[[], str]]] = []
        for label in labels:
            for name in swept:
                held = [i for i, each in enumerate(last) if label in each and name in params[i]]
                x, y = [params[i][name] for i in held], [last[i][label] for i in held]
                if len(set(x)) > 1:
                    title = with_units(label, numbers[held[0]])
                    mean = ", and its mean" if len(set(x)) < len(x) else ""
                    plots.append(
                        (f"{label} by {name}{mean}", partial(plot_against, name, title, x, y))
                    )
            having = [each for each in numbers if label in each.series()]
            if some := evenly(having, MOST_IN_A_LEGEND):
                caption = f"{label}, of {len(some)} points" if len(some) < len(having) else label
                plots.append((caption, partial(plot_points, label, some)))
        sliders = [
            (
                name,
                partial(slide_points, [job for job in jobs if name in picture_outputs(job)], name),
            )
            for name in dict.fromkeys(name for job in jobs for name in picture_outputs(job))
        ]

        listed = evenly(range(len(jobs)), max(self.rows // self.sweeps_left, 1))
        self.rows -= len(listed)
        self.sweeps_left -= 1
        if len(listed) < len(jobs):
            self.notes.append(f"The table has {len(listed):,} of the points; summary.csv has all.")
        self.notes += [f"{job['name']}: {job['reason']}" for job in jobs if job.get("reason")]
        rows = (
            [
                *(shown(params[i].get(name)) for name in swept[:MOST_COLUMNS]),
                *(shown(last[i].get(label)) for label in labels),
                state_of(jobs[i]),
                progress_of(jobs[i]),
                shown(in_bytes(jobs[i].get("peak_memory_bytes"))),
            ]
            for i in listed
        )
        begun = [each for each, job in zip(params, jobs, strict=True) if job["params"]] or params
        shared = {k: v for k, v in begun[0].items() if all(each.get(k) == v for each in begun)}
        head = [*swept[:MOST_COLUMNS], *labels, "state", "step", "memory"]
        return (
            f'<div class="facts">{facts("Params of all points", shared)}<div><h3>Points</h3>'
            f"{table(head, rows)}</div></div>{self.figures(plots, sliders)}"
        )

    def section(self, index: int, name: str, jobs: list[Json]) -> str:
        self.notes = []
        body = self.job(jobs[0]) if jobs[0]["point"] is None else self.sweep(jobs)
        self.jobs_left -= 1
        notes = self.notes[:10] + [f"And {len(self.notes) - 10:,} more."] * (len(self.notes) > 10)
        heading = f"<h2>{shown(name)} {states_of(jobs)}</h2>"
        return f'<section id="job{index}">{heading}{"".join(map(note, notes))}{body}</section>\n'

    def whole(self, title: str, jobs: list[Json]) -> str:
        groups: dict[tuple[str, bool], list[Json]] = {}
        for job in jobs:
            is_point = job["point"] is not None
            name = os.path.dirname(job["name"]) if is_point else job["name"]
            groups.setdefault((name or title, is_point), []).append(job)
        listed = list(groups.items())[:MOST_JOBS]
        self.jobs_left, self.sweeps_left = len(listed), sum(key[1] for key, _ in listed)
        links = "".join(
            f'<a href="#job{index}">{shown(name)}</a>'
            for index, ((name, _), _) in enumerate(listed)
        )
        top = f"<nav>{links}</nav>" if len(listed) > 1 else ""
        if len(groups) > len(listed):
            top += note(f"These are the first {len(listed)} of {len(groups):,} jobs.")
        sections = "".join(self.section(i, key[0], each) for i, (key, each) in enumerate(listed))
        style, script = (files(__package__).joinpath(name).read_text() for name in ASSETS)
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        policy = f"{OFFLINE}; script-src 'sha256-{digest}'"
        return (
            f'<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">{GENERATOR}\n'
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f"<title>{shown(title)}</title><style>{style}</style></head>\n"
            f"<body><h1>{shown(title)}</h1>{top}\n{sections}<script>{script}</script></body></html>\n"
        )
