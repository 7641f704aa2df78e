"""The files of a table whose log says which are live are never read as a plain folder."""

import pytest
from tables import TABLE_LOGS, write_logged_table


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


def test_a_folder_called_metadata_is_no_log(remote):
    part = write_logged_table(remote.folder / "sales", "Iceberg")
    log = remote.folder / "sales" / TABLE_LOGS["Iceberg"]
    log.rename(log.with_name("notes.json"))
    assert remote.json("inspect", part)["inspect"]["rows"] == 230
