"""Runs by tasks. All cells of one state are a single path, filled with its glyph, so size costs a browser little."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import groupby
from string import ascii_lowercase
from typing import NamedTuple

from airlane.ui.outline import Entry
from airlane.ui.states import LABELS, foremost

CELL_WIDTH, CELL_HEIGHT = 18, 22  # as in static/charts.css
_LETTERS = dict(zip(LABELS, ascii_lowercase, strict=False)) | {None: "-"}  # the run has no such task


class Grid(NamedTuple):
    rows: list[tuple[Entry, str]]  # with a letter for each run, which static/grid.js reads
    paths: dict[str, str]
    width: int
    height: int


def draw(entries: Sequence[Entry], runs: Sequence[Mapping[str, str]]) -> Grid:
    """Each run is given as the states of its tasks."""
    rows, shapes = [], defaultdict(list)
    for y, entry in enumerate(entries):
        cells = [foremost(run, entry.task_ids) for run in runs]
        rows.append((entry, "".join(_LETTERS[state] for state in cells)))
        x = 0
        for state, same in groupby(cells):
            width = CELL_WIDTH * len(list(same))
            if state:
                shapes[state].append(f"M{x} {y * CELL_HEIGHT}h{width}v{CELL_HEIGHT}h-{width}z")
            x += width
    paths = {state: "".join(shapes[state]) for state in LABELS if state in shapes}
    return Grid(rows, paths, len(runs) * CELL_WIDTH, len(entries) * CELL_HEIGHT)
