"""--import-papi, on a small table and on the one that PAPI's package installs."""

import json
import re
from pathlib import Path

import pytest

import harness

TABLE = """\
# Comment
CPU,other
PRESET,PAPI_NOT_OURS,NOT_DERIVED,A
CPU,alias
cpu,Demo
CPU,third
PRESET,PAPI_ONE,NOT_DERIVED,B
preset, papi_one ,not_derived,,A,SDESC,short,LDESC,'The long one',NOTE,(a note)
PRESET,PAPI_ADD,DERIVED_ADD,A,B,C
PRESET,PAPI_SUB,DERIVED_SUB,C,PAPI_ADD,A
PRESET,PAPI_CMPD,DERIVED_CMPD,B,C
PRESET,PAPI_PS,DERIVED_PS,A,B
PRESET,PAPI_ADD_PS,DERIVED_ADD_PS,A,B,C
CPU,other
PRESET,PAPI_ONE,NOT_DERIVED,C
CPU,demo
PRESET,PAPI_POST,DERIVED_POSTFIX,N0|N1|N2|-|-|4|*|N0|N1|*|/|#|+|,A,B,C
EVENT,Mine,DERIVED_INFIX,N0-N1-N2*(N0+2),A,B,PAPI_ADD
PRESET,PAPI_ADD,DERIVED_ADD,PAPI_ADD,A
cuda,GA100
PRESET,PAPI_ONE,NOT_DERIVED,C
"""
A, B, C, HZ = 2, 30, 500, 7000
WANTED = {
    "PAPI_ONE": A, "PAPI_ADD": A + B + C + A, "PAPI_SUB": C - (A + B + C) - A, "PAPI_CMPD": B,
    "PAPI_PS": B * HZ / A, "PAPI_ADD_PS": (B + C) * HZ / A,
    "PAPI_POST": (A - (B - C)) * 4 / (A * B) + HZ, "Mine": A - B - (A + B + C) * (A + 2),
}


def convert(folder, table, cpu):
    """Returns the imported profile's metrics, and the lines that were warned of."""
    if not isinstance(table, Path):
        (folder / "table.csv").write_bytes(table.encode())
        table = folder / "table.csv"
    done = harness.run("--import-papi", table, "--cpu", cpu)
    (folder / "papi.yaml").write_text(done.stdout)
    report = json.loads(harness.run("--explain", "-j", "--profile", folder / "papi.yaml").stdout)
    return report["metrics"], [int(line) for line in re.findall(r"\.csv:(\d+):", done.stderr)]


def results(metrics):
    names = {"A": A, "B": B, "C": C, "PAPI_HZ": HZ}
    return {name: eval(metrics[name]["formula"], names) for name in WANTED}


@pytest.mark.parametrize("saved", [
    lambda text: text,
    lambda text: "\ufeff" + text.replace("\n", ",,,\r\n"),
    lambda text: text.replace("\n", "\r"),
    lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
], ids=["clean", "spreadsheet", "old_mac", "quoted"])
def test_every_type_of_preset(tmp_path, saved):
    metrics, warned = convert(tmp_path, saved(TABLE), "DEMO")
    assert results(metrics) == pytest.approx(WANTED) and warned == []
    assert metrics["PAPI_ONE"]["about"] == "The long one" and "PAPI_NOT_OURS" not in metrics


@pytest.mark.parametrize("line", [
    "PRESET,PAPI_ONE",
    "PRESET,PAPI_ONE,DERIVED_MAGIC,B",
    "PRESET,PAPI_ONE,NOT_DERIVED,LDESC,nothing",
    "PRESET,PAPI_ONE,DERIVED_ADD,B,PAPI_LATER",
    "PRESET,PAPI_ONE,DERIVED_ADD,B,C PRESET,PAPI_TWO,NOT_DERIVED,A",
    "PRESET,PAPI_ONE,DERIVED_POSTFIX,N0|+|,B",
    "PRESET,PAPI_ONE,DERIVED_POSTFIX,N0|N1|,B,C",
    "PRESET,PAPI_ONE,DERIVED_POSTFIX,N0|N2|+|,B,C",
    "PRESET,PAPI_ONE,DERIVED_INFIX,(N0+N1,B,C",
    "PRESET,PAPI_ONE,DERIVED_PS,B",
    "PRESET,PAPI_ONE,DERIVED_ADD" + ",B" * 13,
    "PRESTE,PAPI_ONE,NOT_DERIVED,B",
    "EVENT,seconds,NOT_DERIVED,B",
])
def test_a_malformed_line_costs_only_itself(tmp_path, line):
    lines = TABLE.splitlines()
    lines.insert(9, line)
    metrics, warned = convert(tmp_path, "\n".join(lines), "demo")
    assert results(metrics) == pytest.approx(WANTED) and warned == [10]


@pytest.mark.parametrize("table, cause", [
    (TABLE.replace("emo", "emos").encode(), "did you mean Demos"),
    (TABLE.replace(",", ";").encode(), "commas"),
    (TABLE.encode("utf-16"), "UTF-8"),
    (b"CPU,demo\n", "no usable preset"),
])
def test_a_table_without_the_processor_is_refused(tmp_path, table, cause):
    (tmp_path / "t.csv").write_bytes(table)
    done = harness.run("--import-papi", tmp_path / "t.csv", "--cpu", "demo", status=2)
    assert cause in done.stderr and done.stdout == ""


@pytest.fixture
def installed():
    tables = sorted(Path("/usr/share/papi").glob("**/papi_events.csv"))
    return tables[-1] if tables else pytest.skip("PAPI's table is not installed")


def test_every_processor_of_the_installed_table_imports(tmp_path, installed):
    blocks = re.findall(r"^CPU,(.*)\n(?:(?:#.*|\s*)\n)*PRESET,(\w+)", installed.read_text(), re.M)
    assert len(blocks) > 40
    for cpu, preset in dict(blocks).items():
        assert preset in convert(tmp_path, installed, cpu.strip())[0], cpu


def test_the_power9_profile_has_all_of_the_table(tmp_path, installed):
    imported, warned = convert(tmp_path, installed, "POWER9")
    shipped = json.loads(harness.run("--explain", "-j", "--profile", "power9").stdout)["metrics"]
    differing = {name for name in imported
                 if imported[name]["formula"] != shipped.get(name, {}).get("formula")}
    assert differing <= {"PAPI_LD_INS"} and warned == []
    assert (tmp_path / "papi.yaml").read_text().count("formula:") >= 43
    assert shipped["PAPI_LD_INS"]["formula"] == "PM_LD_REF_L1 + PM_LD_MISS_L1_ALT"


def test_an_extra_column_is_no_operand(tmp_path):
    (tmp_path / "wide.csv").write_text("CPU,demo,checked\nPRESET,PAPI_ADD,DERIVED_ADD,A,B,yes\n")
    done = harness.run("--import-papi", tmp_path / "wide.csv", "--cpu", "demo", status=2)
    assert "'checked' is in a column" in done.stderr
    assert convert(tmp_path,
                   "CPU,demo\nPRESET,PAPI_A,NOT_DERIVED,A\nPRESET,PAPI_B,NOT_DERIVED,A,yes\n",
                   "demo")[1] == [3]
