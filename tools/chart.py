"""Draws the README's chart, docs/speed.svg, from the tables in docs/reference/performance.md.

Run it after changing a figure there: ./dev exec python tools/chart.py
"""

from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import NamedTuple

DOCS = Path(__file__).resolve().parents[1] / "docs"

# In pixels.
WIDTH = 880
MARGIN = 24
NAME_WIDTH = 96
LONGEST_BAR = 190
BAR_HEIGHT = 14
LINE_HEIGHT = 20
GROUP_GAP = 14

OURS, PEER, INK, FAINT_INK = "#0969da", "#afb8c1", "#1f2328", "#59636e"

type Row = dict[str, str]


class Group(NamedTuple):
    """One task, and the seconds that each program took on it, as the page spells them."""

    title: str
    seconds: dict[str, str]


def table_rows(page: str) -> Iterator[Row]:
    """The rows of every Markdown table, with their cells under the table's headings."""
    for block in page.split("\n\n"):
        if block.startswith("|"):
            headings, _, *rows = (line.split("|")[1:-1] for line in block.splitlines())
            for row in rows:
                yield {key.strip(): cell.strip() for key, cell in zip(headings, row, strict=True)}


def find(rows: list[Row], column: str, **starts: str) -> Row:
    """The one row that has `column`, and whose named cells start as given."""
    [found] = (
        row
        for row in rows
        if row.get(column) and all(row.get(key, "").startswith(s) for key, s in starts.items())
    )
    return found


def search_groups(rows: list[Row]) -> Iterator[Group]:
    for shape, device, place, peers in [
        ("SUSY_IR_4", "CUDA", "one H100", ["FlashLib", "FAISS", "PyTorch"]),
        ("SUSY_IR_16", "CPU", "two CPU cores", ["oneDAL", "scikit-learn"]),
    ]:
        ours = find(rows, "`plain`", Shape=shape, Device=device)
        theirs = {name: find(rows, "Seconds", Peer=name, Shape=shape)["Seconds"] for name in peers}
        yield Group(f"{ours['Rows x columns']}, on {place}", {"Ballast": ours["`plain`"]} | theirs)


def training_groups(rows: list[Row]) -> Iterator[Group]:
    """Ballast's widest lead over cuML, a well-known public set, and its narrowest lead."""
    for task, name in [("rugged", "generated"), ("adult (a9a)", "adult"), ("rdg10k", "generated")]:
        row = find(rows, "cuML", Task=task)
        seconds = {"Ballast": row["CUDA"], "cuML": row["cuML"]}
        yield Group(f"{row['Rows x columns']}, {name}", seconds)


def text(x: float, y: float, words: str, colour: str = INK, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{colour}"{style}>{escape(words)}</text>'


def draw_panel(left: int, title: str, groups: Iterator[Group]) -> tuple[list[str], int]:
    """The panel's shapes, and its height. Each group has its own linear scale."""
    y = MARGIN + BAR_HEIGHT
    shapes = [text(left, y, title, style=' font-size="15" font-weight="bold"')]
    for group in groups:
        y += LINE_HEIGHT + GROUP_GAP
        shapes.append(text(left, y, group.title, FAINT_INK))
        slowest = max(map(float, group.seconds.values()))
        for name, seconds in group.seconds.items():
            y += LINE_HEIGHT
            start, length = left + NAME_WIDTH, LONGEST_BAR * float(seconds) / slowest
            shapes += [
                text(left, y, name),
                f'<rect x="{start}" y="{y - BAR_HEIGHT + 2}" width="{length:.1f}" '
                f'height="{BAR_HEIGHT}" fill="{OURS if name == "Ballast" else PEER}"/>',
                text(start + length + 6, y, f"{seconds} s"),
            ]
    return shapes, y


def main() -> None:
    rows = list(table_rows((DOCS / "reference/performance.md").read_text()))
    search, left_height = draw_panel(MARGIN, "Finding 5 nearest neighbours", search_groups(rows))
    training, right_height = draw_panel(
        WIDTH // 2, "Training an RBF classifier on one H200", training_groups(rows)
    )
    last_line = max(left_height, right_height) + LINE_HEIGHT + GROUP_GAP
    note = "Shorter is faster. Sizes are rows x columns, and each task has its own scale."
    height = last_line + MARGIN
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" rx="6" fill="white"/>',
        *search,
        *training,
        text(MARGIN, last_line, note, FAINT_INK),
        "</svg>\n",
    ]
    (DOCS / "speed.svg").write_text("\n".join(lines))


if __name__ == "__main__":
    main()
