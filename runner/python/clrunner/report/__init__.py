"""The report: results as one HTML page, which works offline and has a bounded size."""

import os
import uuid
from pathlib import Path

from ..commands import call_with
from ..errors import BadInput
from ..program import AnyPath, Json
from .page import GENERATOR, Page

DAMAGED = 2


def jobs_of(path: AnyPath) -> list[Json]:
    """What `status` and `show` say of each job. One that is damaged does not hide the others."""
    said = call_with("show", path, {}, accepted=(0, DAMAGED))
    if not (shown := said.printed()["jobs"]):
        raise said.failure(DAMAGED)
    standing = call_with("status", path, {}, accepted=(0, DAMAGED)).printed()["jobs"]
    by_name = {job["name"]: job for job in standing}
    return [by_name.get(job["name"], {}) | job for job in shown]


def write_report(path: AnyPath, to: AnyPath | None = None) -> Path:
    """Gives the page's path. Unless `to` names it, only an earlier report is replaced."""
    jobs = jobs_of(path)
    folder = Path(path)
    if not folder.is_dir() or not any(Path(job["folder"]).is_relative_to(folder) for job in jobs):
        folder = Path(jobs[0]["folder"].removesuffix(jobs[0]["name"]))
    if to is None and not folder.is_dir():
        raise BadInput(f"{folder} has no results yet; run the job first")
    page = Path(to or folder / "report.html")
    if to is None and page.exists() and GENERATOR.encode() not in page.read_bytes()[:1024]:
        raise BadInput(
            f"{page} is in the way, and is no report; move it, or name another with --to"
        )
    text = Page().whole(folder.resolve().name, jobs)
    draft = page.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_text(text, encoding="utf-8", errors="replace")
        os.replace(draft, page)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise OSError(f"cannot write {page}: {error.strerror}") from None
    return page
