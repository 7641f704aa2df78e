"""Decides how many rows each class gains.

The daemon cannot tell, because it may receive only the classes that grow.
"""

import math
from collections.abc import Mapping, Sequence

from ballast._errors import InvalidInputError
from ballast.spark._survey import Class


def _number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return {"true": 1.0, "false": 0.0}.get(text.lower())


def _find(classes: Sequence[Class], name: str) -> Class:
    """Finds a class by its spelling, or else by its value, so that 1 names the class 1.0."""
    found = [one for one in classes if one.text == name]
    if not found and (value := _number(name)) is not None:
        found = [one for one in classes if _number(one.text) == value]
    if len(found) != 1:
        known = ", ".join(one.text for one in classes[:20])
        raise InvalidInputError(f"counts names the class {name!r}, but the classes are {known}")
    return found[0]


def rows_to_add(
    classes: Sequence[Class], ratio: float | None, counts: Mapping[str, int] | None
) -> dict[str, int]:
    """Returns the number of rows to add, keyed by the text of each class that grows."""
    if ratio is not None and counts:
        raise InvalidInputError("give a ratio or counts, not both")
    if counts:
        targets = [(_find(classes, name), size) for name, size in counts.items()]
        if len({one.text for one, _ in targets}) < len(targets) or min(counts.values()) < 0:
            raise InvalidInputError("counts must give each class one size, which is not negative")
    else:
        ratio = 1.0 if ratio is None else ratio
        if not 0 < ratio < math.inf:
            raise InvalidInputError(f"the ratio must be a finite number above 0, not {ratio}")
        if len(classes) == 1:
            raise InvalidInputError(
                f"the label column has only one class, {classes[0].text!r}, so there is nothing "
                "to balance; give the class a size with counts"
            )
        largest = max(one.size for one in classes)
        size = math.floor(ratio * largest + 0.5)
        targets = [(one, size) for one in classes if one.size < largest]
    return {one.text: size - one.size for one, size in targets if size > one.size}


def share_out(added: int, rows: Mapping[int, int]) -> dict[int, int]:
    """Splits `added` exactly, in proportion to the rows of each shard."""
    total, before, shares = sum(rows.values()), 0, {}
    for shard in sorted(rows):
        after = before + rows[shard]
        shares[shard] = added * after // total - added * before // total
        before = after
    return shares
