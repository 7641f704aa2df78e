"""The options are declared once, in proto/, and everything else agrees with that declaration."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
pytestmark = pytest.mark.skipif(not (ROOT / "proto").exists(), reason="needs the source tree")
_fields = pytest.importorskip("ballast._fields")

STRING = re.compile(r'"((?:[^"\\\n]|\\.)*)"')


def all_options():
    messages = [*_fields.kinds().values(), "Input", "Output", "JobSpec"]
    for message in messages:
        for client in ("cli", "python", "spark"):
            yield from _fields.options_of(message, client).values()


def strings_in(*folders):
    """Yields the place and the text of each string literal in the C++ of those folders."""
    for path in sorted(path for one in folders for path in (ROOT / one).rglob("*.[ch]*")):
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if not line.lstrip().startswith("//"):
                for text in STRING.findall(line.replace("'\"'", "")):
                    yield f"{path.relative_to(ROOT)}:{number}", text


def test_the_generated_files_are_current():
    files = runpy.run_path(str(ROOT / "tools/generate_options.py"))["generated_files"]()
    stale = [path.name for path, contents in files.items() if path.read_text() != contents]
    assert not stale, "run ./dev generate"


def test_every_option_has_help_and_only_documented_tags():
    documented = set(re.findall(r"^\| `@(\w+)", (ROOT / "proto/README.md").read_text(), re.M))
    for option in all_options():
        assert re.fullmatch(r"[A-Z].*\.", option.help), option.field.full_name
        assert set(option.tags) <= documented, option.field.full_name


def test_the_daemons_messages_name_only_options_that_exist():
    known = {name for one in all_options() for name in (one.field.name, one.keyword)}
    mentions = [
        (place, name)
        for place, text in strings_in("core", "server/convert", "server/tasks")
        for name in re.findall(r"`([a-z]\w*)[=`]", text)
    ]
    assert mentions
    # `train` is the field of a tune job that holds the options of training.
    assert [mention for mention in mentions if mention[1] not in {*known, "train"}] == []


def test_each_field_that_core_reads_is_an_option_of_that_type():
    types = {"bool": bool, "int": int, "int64_t": int, "double": float, "std::string": str}
    known = {(one.field.name, one.item_type) for one in all_options() if not one.is_list}
    sources = "".join(path.read_text() for path in (ROOT / "core").rglob("*.[ch]*"))
    read = re.findall(r'Field<([\w:]+)> \w+ = \{"(\w+)"', sources)
    assert read
    assert [name for kind, name in read if (name, types[kind]) not in known] == []


def test_the_daemons_messages_name_no_flags_of_the_command():
    strings = strings_in("core", "kernels", "server/convert", "server/tasks")
    assert [place for place, text in strings if re.search(r"(^|[ (])--[a-z]", text)] == []


@pytest.mark.parametrize(
    ("text", "kind", "python", "spark"),
    [
        ("use `scaling=none`", "train", "use scaling='none'", "use scaling='none'"),
        ("in `carry`", "oversample", "in carry=", "in carryCols"),
        ("pass `carry='a b'`", "oversample", "pass carry='a b'", "pass carryCols='a b'"),
        ("`allow_empty_class`", "oversample", "allow_empty_class=True", "allowEmptyClass=True"),
        ("`method=random`", "train", "oversample='random'", "oversample='random'"),
        ("`exact_text`", "oversample", "exact_text=True", "exactText=True"),
        ("`header=false`", "train", "read={'header': False}", "`header=false`"),
        ("`skip_lines=2`", "train", "read={'skip_lines': 2}", "`skip_lines=2`"),
        ("`quote=''`", "", "read={'quote': ''}", "`quote=''`"),
        ("`probability`", "evaluate", "probability=True", "`probability`"),
        ("column '`label`', `jq`", "train", "column '`label`', `jq`", "column '`label`', `jq`"),
    ],
)
def test_each_client_spells_an_option_its_own_way(text, kind, python, spark):
    assert _fields.spell(text, kind) == python
    assert _fields.spell(text, kind, "spark") == spark


def test_sparks_estimators_have_only_the_params_that_apply_to_them():
    spark = pytest.importorskip("ballast.spark")
    svc, svr = ({param.name for param in kind().params} for kind in (spark.SVC, spark.SVR))
    assert "epsilon" in svr - svc
    assert {"c", "gamma", "tol", "weightCol"} <= svc & svr
    assert svc - svr >= {
        *("balanced", "classWeights", "probability", "allowSynthetic", "seed"),
        *("oversample", "ratio", "k", "rawPredictionCol", "probabilityCol"),
    }
