"""Neighbour search within the minority, host memory to host memory, with its recall."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.common import Settings, Table, prepare, run_program, timed
from bench.generators import SHAPES, embeddings, two_classes

K = 5
CHECKED_ROWS = 128
DEFAULT_NAMES = ["SUSY_IR_16"]

Rows = NDArray[Any]
# Returns each row's K + 1 nearest, which should include the row itself.
Peer = Callable[[Rows], Rows]


def searched_rows(name: str) -> Rows:
    """The minority rows of SHAPE or SHAPE:FLAVOUR, or all the rows of embeddings:ROWS:COLUMNS."""
    shape, _, rest = name.partition(":")
    if shape == "embeddings":
        rows, columns = map(int, rest.split(":"))
        return embeddings(rows, columns)
    x, y = two_classes(SHAPES[shape], rest or "plain")
    return np.ascontiguousarray(x[y == 1])


class Truth:
    """A plain float64 search for a sample of the rows."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows.astype(np.float64)
        self._queries = np.random.default_rng(0).choice(len(rows), CHECKED_ROWS, replace=False)
        with ThreadPoolExecutor() as pool:
            self._radii = list(pool.map(self._radius, self._queries))

    def _distances(self, query: int, others: Rows) -> Rows:
        return np.asarray(np.square(others - self._rows[query]).sum(axis=1))

    def _radius(self, query: int) -> float:
        pieces = np.array_split(self._rows, len(self._rows) // 4096 + 1)
        distances = np.concatenate([self._distances(query, piece) for piece in pieces])
        return float(np.partition(distances, K)[K])

    def recall(self, table: Rows) -> float:
        """The share of reported neighbours that are as near as the true kth. Any tie counts."""
        hits = 0
        for query, radius in zip(self._queries, self._radii, strict=True):
            found = np.unique(table[query][table[query] != query][:K])
            hits += int(np.count_nonzero(self._distances(query, self._rows[found]) <= radius))
        return hits / (K * CHECKED_ROWS)


def estimator_search(estimator: Any, rows: Rows) -> Rows:
    search = estimator(n_neighbors=K + 1, algorithm="brute").fit(rows)
    return np.asarray(search.kneighbors(rows, return_distance=False))


def faiss_search(faiss: Any, on_gpu: bool, rows: Rows) -> Rows:
    index = faiss.IndexFlatL2(rows.shape[1])
    if on_gpu:
        index = faiss.index_cpu_to_all_gpus(index)
    index.add(rows)
    return np.asarray(index.search(rows, K + 1)[1])


def torch_search(torch: Any, rows: Rows) -> Rows:
    points = torch.from_numpy(rows).cuda()
    norms = points.square().sum(dim=1)
    nearest = [
        torch.addmm(norms, batch, points.T, alpha=-2).topk(K + 1, largest=False).indices
        for batch in points.split(2048)
    ]
    return np.asarray(torch.cat(nearest).cpu())


def installed_peers(on_gpu: bool) -> Iterator[tuple[str, Peer]]:
    """The other searches that can run on this kind of device."""
    with suppress(ImportError):
        import faiss

        if not on_gpu or faiss.get_num_gpus() > 0:
            yield "FAISS", partial(faiss_search, faiss, on_gpu)
    if on_gpu:
        with suppress(ImportError):
            import torch

            if torch.cuda.is_available():
                yield "PyTorch", partial(torch_search, torch)
        return
    with suppress(ImportError):
        from sklearnex import neighbors as onedal

        yield "oneDAL", partial(estimator_search, onedal.NearestNeighbors)
    with suppress(ImportError):
        from sklearn import neighbors

        yield "scikit-learn", partial(estimator_search, neighbors.NearestNeighbors)


def run(settings: Settings) -> None:
    table = Table(f"Search, k = {K}", "Workload", "Rows x columns", "By", "Seconds", "Recall")
    rows_file, found_file = settings.scratch / "rows.npy", settings.scratch / "neighbors"
    peers = list(installed_peers(settings.device != "cpu")) if settings.peers else []
    names = settings.names or DEFAULT_NAMES
    for name, rows in zip(names, prepare(searched_rows, names), strict=True):
        np.save(rows_file, rows)
        result = run_program(settings, "neighbors_bench", rows=rows_file, k=K, output=found_file)
        found = np.fromfile(found_file, np.int64).reshape(-1, K)
        truth = Truth(rows)
        add = partial(table.add, name, f"{len(rows):,} x {rows.shape[1]}")
        add(f"Ballast, {settings.device}", result["seconds"], f"{truth.recall(found):.3f}")

        narrow = rows.astype(np.float32)  # The peers' fast paths take nothing wider.
        for peer_name, search in peers:
            search(narrow[:4096])
            seconds, found = timed(partial(search, narrow))
            add(peer_name, seconds, f"{truth.recall(found):.3f}")
