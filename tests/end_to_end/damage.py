"""What can befall the files of a state folder."""

import os

JOURNAL, LOG = "journal.sqlite", "journal.sqlite-wal"


def cut(path, size):
    os.truncate(path, max(path.stat().st_size - size, 0))


def flip(path, at):
    contents = bytearray(path.read_bytes())
    contents[at] ^= 0x40
    path.write_bytes(contents)


def overwrite_header(path):
    with path.open("r+b") as file:
        file.write(b"no database" * 10)


def lose(state, *names):
    for name in names:
        (state / name).unlink(missing_ok=True)


# Each takes a state folder.
OF_JOURNAL = {
    "emptied": lambda state: os.truncate(state / JOURNAL, 0),
    "removed": lambda state: lose(state, JOURNAL),
    "removed with all beside it": lambda state: lose(state, JOURNAL, LOG, "CHANGES"),
    "cut slightly": lambda state: cut(state / JOURNAL, 100),
    "cut by a page": lambda state: cut(state / JOURNAL, 4096),
    "overwritten": lambda state: overwrite_header(state / JOURNAL),
}
# Only a daemon that was killed leaves a log.
OF_LOG = {
    "log removed": lambda state: lose(state, LOG),
    "log emptied": lambda state: os.truncate(state / LOG, 0),
    "log halved": lambda state: cut(state / LOG, (state / LOG).stat().st_size // 2),
    "log flipped": lambda state: flip(state / LOG, 1000),
}
# Each takes a stored file.
OF_FILE = {
    "flipped": lambda path: flip(path, path.stat().st_size // 2),
    "cut": lambda path: cut(path, 1),
    "removed": lambda path: path.unlink(),
}


def stored(state):
    """The contents of each stored file, and of each that has been set aside, by its name."""
    paths = [*state.glob("files/*"), *state.glob("lost/*/*")]
    return {path.name: path.read_bytes() for path in paths if len(path.name) == 16}
