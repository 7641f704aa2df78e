"""Whatever is deterministic in a method agrees with imbalanced-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC
from tables import blobs

over_sampling = pytest.importorskip("imblearn.over_sampling")
under_sampling = pytest.importorskip("imblearn.under_sampling")
pairwise = pytest.importorskip("imblearn.metrics.pairwise")


@pytest.fixture
def oversample(remote, device, tmp_path):
    """Runs the command on a frame, unscaled, and returns the whole output with its lineage."""

    def run(frame, *flags):
        frame.to_parquet(tmp_path / "in.parquet", index=False)
        flags += ("--scale", "none", "--lineage", "--device", device)
        remote.run("oversample", "in.parquet", "-o", "out.parquet", *flags)
        return pd.read_parquet(tmp_path / "out.parquet")

    return run


@pytest.fixture(scope="module")
def frame():
    """Three overlapping classes, of 600, 90 and 60 rows."""
    third = blobs(0, 60, distance=-1, seed=1).assign(label=2)
    return pd.concat([blobs(600, 90, distance=1), third], ignore_index=True)


def split(frame):
    return frame.filter(regex=r"^x\d").to_numpy(), frame.label.to_numpy()


def new_rows(output):
    return output[output.ballast_synthetic].astype({"ballast_base": int, "ballast_neighbor": int})


def record_samples(sampler, x, y):
    """The arguments of each call in which the sampler steps from bases toward neighbours."""
    calls = []
    make = sampler._make_samples

    def recording(*arguments, **options):
        calls.append((arguments, options))
        return make(*arguments, **options)

    sampler._make_samples = recording
    sampler.fit_resample(x, y)
    return calls


def their_pairs(sampler, x, y):
    """Every (base, neighbour, outward) that the sampler may use, by row of x."""
    row_of = {row.tobytes(): i for i, row in enumerate(x)}
    return {
        (row_of[base.tobytes()], row_of[among[j].tobytes()], options.get("step_size", 1) < 0)
        for (bases, _, _, among, neighbors, *_), options in record_samples(sampler, x, y)
        for base, nearest in zip(bases, neighbors, strict=True)
        for j in nearest
    }


def our_pairs(output):
    new = new_rows(output)
    return set(zip(new.ballast_base, new.ballast_neighbor, new.ballast_step < 0, strict=True))


# Enough new rows that every base meets each of its neighbours.
PLENTY = ("--ratio", 20)


def test_smote_steps_along_the_same_segments(oversample, frame):
    theirs = their_pairs(over_sampling.SMOTE(k_neighbors=3), *split(frame))
    assert our_pairs(oversample(frame, "-k", 3, *PLENTY)) == theirs


@pytest.mark.parametrize("kind", [1, 2])
@pytest.mark.parametrize("m", [10, 7])
def test_borderline_has_the_same_danger_sets_and_segments(oversample, frame, kind, m):
    sampler = over_sampling.BorderlineSMOTE(kind=f"borderline-{kind}", m_neighbors=m)
    theirs = their_pairs(sampler, *split(frame))
    output = oversample(frame, "--method", f"borderline{kind}", "-m", m, *PLENTY)
    for label, danger in sampler.in_danger_indices.items():
        assert set(new_rows(output).query(f"label == {label}").ballast_base) == set(danger)
    assert our_pairs(output) == theirs


def test_adasyn_gives_each_row_the_same_share(oversample, frame):
    x, y = split(frame)
    ours = new_rows(oversample(frame, "--method", "adasyn", *PLENTY))
    sampler = over_sampling.ADASYN(sampling_strategy={1: 12_000, 2: 12_000}, random_state=Still())
    copies = sampler.fit_resample(x, y)[0][len(x) :]
    row_of = {row.tobytes(): i for i, row in enumerate(x)}
    theirs = np.bincount([row_of[row.tobytes()] for row in copies], minlength=len(x))
    assert len(np.unique(theirs)) > 6
    assert np.abs(np.bincount(ours.ballast_base, minlength=len(x)) - theirs).max() <= 1


class Still(np.random.RandomState):
    """Draws steps of 0, so that each new row shows its base."""

    def uniform(self, size):
        return np.zeros(size)


@pytest.mark.parametrize("device", ["cpu", "cuda"], indirect=True)
def test_svm_smote_starts_from_the_same_support_vectors(oversample, frame):
    sampler = over_sampling.SVMSMOTE(svm_estimator=SVC(tol=1e-6), random_state=0)
    theirs = their_pairs(sampler, *split(frame))
    ours = our_pairs(oversample(frame, "--method", "svm", *PLENTY))
    assert {outward for *_, outward in ours} == {False, True}
    # A row on the margin may be a support vector for one solver alone.
    disputed = {base for base, *_ in ours} ^ {base for base, *_ in theirs}
    assert len(disputed) <= 1
    assert {base for base, *_ in ours ^ theirs} <= disputed


@pytest.mark.parametrize(
    ("clean", "cleaner"), [("tomek", "TomekLinks"), ("enn", "EditedNearestNeighbours")]
)
def test_cleaning_leaves_the_same_survivors(oversample, frame, clean, cleaner):
    uncleaned = oversample(frame)
    sampler = getattr(under_sampling, cleaner)(sampling_strategy="all")
    sampler.fit_resample(*split(uncleaned))
    survivors = uncleaned.iloc[np.sort(sampler.sample_indices_)].reset_index(drop=True)
    assert len(survivors) < len(uncleaned)
    pd.testing.assert_frame_equal(oversample(frame, "--clean", clean), survivors)


def test_smote_nc_has_the_same_neighbours_and_votes(oversample, frame):
    colors = np.random.default_rng(0).choice(["red", "blue"], len(frame))
    mixed = frame.assign(color=colors)
    sampler = over_sampling.SMOTENC(categorical_features=["color"])
    calls = record_samples(sampler, mixed.drop(columns="label"), mixed.label)
    new = new_rows(oversample(mixed, "--categories", "vote", *PLENTY))
    assert len(calls) == 2
    for (_, _, label, _, neighbors, *_), _ in calls:
        members = np.flatnonzero(mixed.label == label)
        for base, nearest in zip(members, members[neighbors], strict=True):
            children = new[new.ballast_base == base]
            assert set(children.ballast_neighbor) == set(nearest)
            assert set(children.color) == set(mixed.color[nearest].mode())


@pytest.mark.filterwarnings("ignore::DeprecationWarning:imblearn")
def test_smote_n_neighbours_are_nearest_by_the_value_difference_metric(oversample):
    x, y = split(blobs(400, 60, distance=1))
    codes = np.digitize(x, [-0.5, 0.5, 1.5])
    nominal = pd.DataFrame(np.array(list("pqrs"))[codes], columns=list("abcd")).assign(label=y)
    distances = pairwise.ValueDifferenceMetric().fit(codes, y).pairwise(codes)
    np.fill_diagonal(distances, np.inf)
    fifth = np.sort(distances[:, y == 1], axis=1)[:, 4]
    new = new_rows(oversample(nominal))
    assert len(new) == 340
    assert (
        distances[new.ballast_base, new.ballast_neighbor] <= fifth[new.ballast_base] + 1e-12
    ).all()


def test_shrinkage_has_the_same_bandwidth(oversample, frame):
    x, y = split(frame)
    sampler = over_sampling.RandomOverSampler(
        sampling_strategy={1: 20_000}, shrinkage=0.7, random_state=0
    )
    theirs = (sampler.fit_resample(x, y)[0] - x[sampler.sample_indices_])[len(x) :]
    new = new_rows(
        oversample(frame, "--method", "random", "--shrinkage", 0.7, "--count", "1=20000")
    )
    ours = split(new)[0] - x[new.ballast_base]
    np.testing.assert_allclose(ours.std(axis=0), theirs.std(axis=0), rtol=0.03)
