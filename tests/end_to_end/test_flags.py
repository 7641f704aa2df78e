"""The flags, which are made from the protobuf descriptors, reach the fields that they name."""

import json
import re

import pytest
from harness import BAD_INPUT

pytestmark = pytest.mark.usefixtures("table")

# Programs rely on these flags. More may be added, but none may go.
SERVER = "--server --json --token-file --tls --tls-ca --tls-cert --tls-key --retry"
JOB = f"{SERVER} --device --priority --queue-timeout --run-timeout --detach"
INPUT = """--format --delimiter --header --no-header --skip-lines --quote --escape --decimal
    --missing-value --text-columns --number-columns --exact-text --encoding"""
OUTPUT = "-o --output --output-format --compression --spreadsheet-safe"
MACHINE = """-o --output -c --cost -g --gamma --type --kernel --nu --epsilon --degree --coef0
    --class-weight --positive --probability --oversample --ratio -k --folds --group
    --allow-synthetic --seed --tolerance --max-iterations --max-seconds --label --categorical
    --carry --numeric --weight --scale"""
FLAGS = {
    "oversample": f"""{JOB} {INPUT} {OUTPUT} --report --ratio --count --method -k --seed --clean
        --allow-empty-class --ties --lineage --synthetic-only --shrinkage -m --clusters
        --cluster-balance --density-exponent --label --categorical --carry --identifiers --numeric
        --row-number --group --scale --categories --values --missing""",
    "train": f"{JOB} {INPUT} {MACHINE} --keep-unconverged",
    "tune": f"{JOB} {INPUT} {MACHINE} --report --repeats --metric",
    "predict": f"{JOB} {INPUT} {OUTPUT} --probability --decision-values",
    "evaluate": f"{JOB} {INPUT} --report --positive --allow-synthetic",
    "export": f"{JOB} -o --output --format --bare",
    "inspect": f"{SERVER} {INPUT} --label --categorical --carry",
}


@pytest.mark.parametrize("command", FLAGS)
def test_the_help_lists_every_flag_and_names_no_field(private, command):
    text = private.run(command, "--help").stdout.partition("EXAMPLES:")[0]
    lines = re.findall(r"^ {2,10}(-\w)?,? *(--[\w-]+)?", text, re.M)
    assert set(FLAGS[command].split()) <= {flag for line in lines for flag in line}
    assert not re.search(r"@|`(?!weights|prediction|svm-scale)\w", text)


def test_each_kind_of_flag_sets_its_field(remote):
    flags = r"""-c 2^-1,4 -g 0.5 --oversample random --folds 2 --ratio 0.5 --type c-svc --seed 7
        --scale minmax --carry region,plan --class-weight yes=2 --max-iterations 5000000000
        --header --escape backslash --quote none --missing-value a,b --delimiter , --format csv
        --queue-timeout 100"""
    (remote.folder / "in.csv").write_text(
        "x,region,plan,label\n"
        + "".join(f"{i}.5,a,b,{'no' if i % 3 else 'yes'}\n" for i in range(30))
    )
    spec = remote.json("tune", "in.csv", *flags.split())["spec"]
    assert spec["queue_timeout_seconds"] == 100
    read = {"header": True, "backslashes": True, "quote": "", "missing_values": ["a,b"]}
    assert (read | {"format": "FORMAT_CSV"}).items() <= spec["input"].items()
    grid = {"c": [0.5, 4], "gamma": [0.5], "remedies": ["random"], "folds": 2}
    assert grid.items() <= spec["tune"].items()
    train = {"seed": 7, "scaling": "SCALING_MINMAX", "carry": ["region", "plan"], "type": "C_SVC"}
    train |= {"class_weights": {"yes": 2}, "max_iterations": 5_000_000_000}
    assert train.items() <= spec["tune"]["train"].items()
    assert spec["tune"]["train"]["oversample"]["ratio"] == 0.5


def test_a_message_of_the_daemon_names_flags(ballast):
    (ballast.folder / "in.csv").write_text("x,label\n1.5,a\n,b\n2.5,a\n3.5,b\n4.5,a\n")
    flags = ["in.csv", "-o", "out", "--missing", "error", "--json"]
    result = ballast.run("oversample", *flags, code=BAD_INPUT)
    assert result.stderr.endswith("or use --missing impute\n")
    assert json.loads(result.stdout)["error"]["message"].endswith("or use --missing impute")
