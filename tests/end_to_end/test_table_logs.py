"""The files of a table whose log says which are live are never read as a plain folder.

Nor is anything written among them.
"""

import re

import pytest
from ballast import InvalidInputError, connect
from tables import LOGS_OF_ALL_TABLES, TABLE_LOGS, files_in, write_logged_table

UUID = "f81d4fae-7dec-41d0-a765-00a0c91e6bf6"


@pytest.mark.parametrize("kind", TABLE_LOGS)
def test_the_table_and_paths_inside_or_around_it_are_refused(remote, kind):
    part = write_logged_table(remote.folder / "lake" / "sales", kind)
    (remote.folder / "link.parquet").symlink_to(part)
    for path in ("lake", "lake/sales", "lake/sales/data", part, "link.parquet"):
        message = remote.refuses("inspect", path)
        assert "lake/sales/ is " in message
        assert kind in message
    (remote.folder / "lake" / "copy.parquet").write_bytes(part.read_bytes())
    assert remote.json("inspect", "lake/copy.parquet")["inspect"]["rows"] == 230


def write_table_with_metadata(folder, name):
    part = write_logged_table(folder, "Iceberg")
    log = folder / TABLE_LOGS["Iceberg"]
    log.rename(log.with_name(name))
    return part


@pytest.mark.parametrize(
    "name", ["notes.json", "train.metadata.json", "2024.csv.metadata.json", "v.metadata.json"]
)
def test_a_folder_called_metadata_is_no_log(daemon, remote, name):
    part = write_table_with_metadata(remote.folder / "sales", name)
    assert remote.json("inspect", part)["inspect"]["rows"] == 230
    remote.run("oversample", part, "-o", "sales/out.csv")
    with connect(daemon.address) as client:
        client.oversample(part).save(remote.folder / "sales/saved.csv")
    assert remote.read("sales/saved.csv") == remote.read("sales/out.csv")


@pytest.mark.parametrize(
    "name",
    [
        "v12.metadata.json",
        "v1.gz.metadata.json",
        f"00003-{UUID}.metadata.json.gz",
        f"{UUID}.metadata.json",
    ],
)
def test_each_name_that_iceberg_gives_its_metadata_is_a_log(daemon, remote, name):
    part = write_table_with_metadata(remote.folder / "sales", name)
    assert "Iceberg" in remote.refuses("inspect", part)
    with connect(daemon.address) as client, pytest.raises(InvalidInputError, match="Iceberg"):
        client.oversample(part)


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize("kind", LOGS_OF_ALL_TABLES)
def test_no_output_goes_inside_a_table(daemon, remote, kind):
    sales = daemon.allowed / kind / "sales"
    part = write_logged_table(sales, kind)
    (sales / "away").symlink_to(sales.parent)
    (remote.folder / "link").symlink_to(part.parent)
    (remote.folder / "new.csv").symlink_to(sales / "new.csv")
    before = files_in(sales)
    reason = f"sales/? is .*{kind}.*; put the output outside that folder"
    files = [
        part,
        sales / "away/out.csv",
        remote.folder / "link/out.csv",
        remote.folder / "new.csv",
    ]
    outputs = [*map(str, files), f"{sales}/data/out/", f"{remote.folder}/link/out/"]

    job = ["oversample", "in.csv", "-o"]
    commands = [[*job, output] for output in [*outputs, part.as_uri(), f"{sales.as_uri()}/out/"]]
    commands += [["train", "in.csv", "-o", sales / "model"], [*job, "x", "--report", sales / "r"]]
    for command in commands:
        assert re.search(reason, remote.refuses(*command)), command

    with connect(daemon.address) as client:
        rows = client.oversample(remote.folder / "in.csv")
        for output in outputs:
            with pytest.raises(InvalidInputError, match=reason):
                rows.save(output)
        with pytest.raises(InvalidInputError, match=reason):
            client.train(remote.folder / "in.csv").result().save(sales / "model")
        rows.save(sales / "../saved.csv")
    remote.run(*job, sales / "../sales.csv")
    assert files_in(sales) == before
