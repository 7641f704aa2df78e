"""RBF C-SVC training, host memory to host memory, with the objective beside each time."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from bench.common import Settings, Table, prepare, run_program, timed

DEFAULT_NAMES = ["adult"]
CACHE_MIB = 4096


def installed_peers(on_gpu: bool) -> Iterator[tuple[str, Any]]:
    """The other classifiers, with scikit-learn's interface, for this kind of device."""
    if on_gpu:
        with suppress(ImportError):
            import thundersvm

            yield "ThunderSVM", thundersvm.SVC
        return
    with suppress(ImportError):
        from sklearnex import svm as onedal

        yield "oneDAL", partial(onedal.SVC, cache_size=CACHE_MIB)
    with suppress(ImportError):
        from sklearn import svm

        yield "LIBSVM, in scikit-learn", partial(svm.SVC, cache_size=CACHE_MIB)


def run(settings: Settings) -> None:
    table = Table("Training", "Task", "Rows x columns", "By", "Seconds", "Objective", "Vectors")
    rows_file, labels_file = settings.scratch / "rows.npy", settings.scratch / "labels.npy"
    peers = list(installed_peers(settings.device != "cpu")) if settings.peers else []
    names = settings.names or DEFAULT_NAMES
    for name, (x, y, c, gamma) in zip(names, prepare(settings.workloads.svm, names), strict=True):
        np.save(rows_file, np.ascontiguousarray(x))
        np.save(labels_file, np.asarray(y, np.float64))
        fit = run_program(
            settings, "svm_bench", rows=rows_file, labels=labels_file, c=c, gamma=gamma
        )
        add = partial(table.add, name, f"{len(x):,} x {x.shape[1]:,}")
        objective = f"{fit['objective']:.8g}"
        add(f"Ballast, {settings.device}", fit["seconds"], objective, fit["support_vectors"])

        for peer_name, classifier in peers:
            peer = classifier(C=c, gamma=gamma)
            seconds, _ = timed(partial(peer.fit, x, y))
            add(peer_name, seconds, "", len(peer.support_vectors_))
