"""The code blocks of a Markdown page."""

import re
from dataclasses import dataclass

from .runner import ROOT


@dataclass
class Block:
    language: str
    text: str
    saved_as: str | None  # from "Save this as `NAME`:" just above


def blocks(page):
    pattern = r"(?:Save this as\s+`([^`]+)`:\s+)?^```(\w*)\n(.*?)^```$"
    found = re.findall(pattern, (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    return [Block(language, text, name or None) for name, language, text in found]


def random_recipe():
    """The NumPy functions that the manual gives for `random`, by name."""
    names = {}
    (recipe,) = [block for block in blocks("docs/data-files.md") if block.language == "python"]
    exec(recipe.text, names)
    return names
