"""A stored job's rows are made again after an upgrade, so no optimisation may change them.

The table is large enough for the paths that only large tables take, and has so many ties that the
last bit of a column's scale decides its neighbours. If a digest changes, so must kGeneratorVersion.
"""

import hashlib
import random

import pytest

ROWS = 12_000


def tied_table(missing_share):
    draw = random.Random(7).random  # Python keeps this sequence the same in every version.
    lines = ["a,b,c,d,e,label"]
    for row in range(ROWS):
        cells = ["" if draw() < missing_share else str(int(draw() * 9) / 10) for _ in range(5)]
        lines.append(",".join([*cells, "rare" if row % 3 == 0 else "usual"]))
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("method", "scale", "missing_share", "digest"),
    [
        ("smote", "standard", 0.05, "6551e94999ac4841"),
        ("adasyn", "standard", 0.05, "9872f3ec2d1c6615"),
        ("adasyn", "standard", 0, "42c7190ef450f11b"),
        ("borderline2", "minmax", 0.05, "ea3b8af79f8df0c2"),
        ("kmeans", "standard", 0.05, "ada08407f434e15e"),
        ("kmeans", "none", 0, "42a4490a526e100e"),
    ],
)
def test_a_large_table_gives_the_rows_of_version_1(remote, method, scale, missing_share, digest):
    (remote.folder / "in.csv").write_text(tied_table(missing_share))
    flags = ["--method", method, "--scale", scale]
    flags += ["--cluster-balance", 0.3] if method == "kmeans" else []
    remote.run("oversample", "in.csv", "-o", "out.csv", *flags)
    assert hashlib.sha256(remote.read("out.csv")).hexdigest()[:16] == digest
