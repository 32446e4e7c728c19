"""One bar for a whole run, in a terminal or a notebook."""

import sys
import time
import warnings
from typing import Any

# A shorter run gets no bar, and does not pay for the import.
DELAY_S = 0.5
FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"


def is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class ProgressBar:
    def __init__(self, is_wanted: bool) -> None:
        self.job_count = 1
        self._due = time.monotonic() + DELAY_S if is_wanted else float("inf")
        self._bar: Any = None

    @property
    def is_shown(self) -> bool:
        return self._bar is not None

    def show(self, ended: int, running: list[dict[str, Any]]) -> None:
        if not running or time.monotonic() < self._due:
            return
        done = ended + sum(job["step"] / job["steps"] for job in running if job["steps"])
        done = min(done, self.job_count)
        job = running[0]
        name = "".join(letter if letter.isprintable() else "?" for letter in job["name"])
        words = job["activity"] or f"step {job['step']:,} of {job['steps']:,}"
        if self.job_count > 1:
            words = f"job {min(ended + 1, self.job_count):,} of {self.job_count:,}, {words}"
        if self._bar is None:
            with warnings.catch_warnings():  # of its notebook bar being text, without ipywidgets
                warnings.simplefilter("ignore")
                from tqdm.autonotebook import tqdm
            self._bar = tqdm(
                desc=name,
                total=self.job_count,
                initial=done,
                bar_format=FORMAT,
                miniters=0,
                smoothing=0.1,
            )
        self._bar.set_description_str(name, refresh=False)
        self._bar.set_postfix_str(words, refresh=False)
        self._bar.update(done - self._bar.n)

    def write(self, text: str) -> None:
        """Prints above the bar."""
        if text and sys.stderr is not None:
            if self._bar is None:
                print(text, end="", file=sys.stderr, flush=True)
            else:
                self._bar.write(text.removesuffix("\n"), file=sys.stderr)

    def complete(self) -> None:
        if self._bar is not None:
            self._bar.n = self._bar.total
            self._bar.set_postfix_str("done")

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
