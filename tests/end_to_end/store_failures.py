"""Replaces a folder of parts again and again, while its store fails at one step after another."""

import itertools

OLD = ["--partition-by", "plan", "--ratio", 0.5]
# Its parts have the names of the old ones, and other rows.
NEW = ["--partition-by", "plan"]


class Faults:
    """Says which of the requests that change the store fail: one, or all from that one on."""

    def __init__(self):
        self.first, self.lasts, self.seen = None, False, 0

    def strikes(self, method):
        if self.first is None:
            return False
        is_change = method not in ("GET", "HEAD")
        self.seen += is_change
        return self.seen >= self.first if self.lasts else is_change and self.seen == self.first


def rows_of(ballast, folder):
    ballast.run("oversample", folder, "--label", "churn", "--ratio", 0.01, "-o", "read.csv")
    return ballast.read("read.csv")


def replace_under_faults(ballast, folder, faults, lasts):
    """Yields what Ballast reads after each failure: "old" or "new". The job is then run again."""
    whole = {}
    for name, flags in (("new", NEW), ("old", OLD)):
        ballast.run("oversample", "in.csv", "-o", folder, *flags)
        whole[rows_of(ballast, folder)] = name
    for first in itertools.count(1):
        faults.first, faults.lasts, faults.seen = first, lasts, 0
        with ballast.start("oversample", "in.csv", "-o", folder, *NEW, "--retry", 0) as job:
            job.communicate()
        faults.first = None
        found = whole[rows_of(ballast, folder)]
        assert job.returncode != 0 or found == "new"
        if faults.seen < first:
            assert job.returncode == 0
            return
        yield found
        ballast.run("oversample", "in.csv", "-o", folder, *OLD)
