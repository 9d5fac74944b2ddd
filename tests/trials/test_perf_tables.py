"""perf's own tables, from Debian's kernel source, against an independent reading of them."""

import contextlib
import csv
import functools
import json
import math
import random
import re
import subprocess

import pytest

import harness
from simulated import Machine
from test_profiles import coded_events, listing

SOURCE = "linux-source-6.12"
MODELS = {
    "x86/skylakex": "GenuineIntel-6-55-4", "x86/icelakex": "GenuineIntel-6-6A-6",
    "x86/sapphirerapids": "GenuineIntel-6-8F-8", "x86/amdzen4": "AuthenticAMD-25-11-1",
    "x86/amdzen5": "AuthenticAMD-26-2-1", "powerpc/power9": "0x004e0202",
    "powerpc/power10": "0x00800200", "arm64/arm/neoverse-n1": "0x00000000410fd0c0",
    "arm64/arm/neoverse-n2-v2": "0x00000000410fd4f0"}
SHIPPED = {
    "skylake": "x86/skylakex", "skylake-client": "x86/skylake", "icelake": "x86/icelakex",
    "icelake-client": "x86/tigerlake", "sapphirerapids": "x86/emeraldrapids",
    "graniterapids": "x86/graniterapids", "alderlake": "x86/alderlake",
    "alderlake-n": "x86/alderlaken", "meteorlake": "x86/meteorlake", "lunarlake": "x86/lunarlake",
    "sierraforest": "x86/sierraforest", "zen2": "x86/amdzen2", "zen3": "x86/amdzen3",
    "zen4": "x86/amdzen4", "zen5": "x86/amdzen5", "power9": "powerpc/power9",
    "power10": "powerpc/power10", "neoverse-n1": "arm64/arm/neoverse-n1",
    "neoverse-v1": "arm64/arm/neoverse-v1", "neoverse-v2": "arm64/arm/neoverse-n2-v2"}
# The profiles choose another counter for these; the table's 8_FLOPS has the mask of 4_FLOPS.
OWN_CODES = r"PM_(RUN_)?(CYC|INST_CMPL)|PM_L2_LD_(DISP|HIT)|FP_ARITH_INST_RETIRED.8_FLOPS"
# perf replaces these codes.
FIXED = {"inst_retired.any": 0xc0, "inst_retired.any_p": 0xc0, "cpu_clk_unhalted.ref": 0x300,
         "cpu_clk_unhalted.thread": 0x3c, "cpu_clk_unhalted.core": 0x3c,
         "cpu_clk_unhalted.thread_any": 0x20003c}
LIBPFM = {"spr": "sapphirerapids", "icx": "icelakex", "icl": "icelake", "skx": "skylakex",
          "clx": "cascadelakex", "skl": "skylake", "bdw": "broadwell", "bdw_ep": "broadwellx",
          "hsw": "haswell", "hsw_ep": "haswellx", "ivb": "ivybridge", "ivb_ep": "ivytown",
          "snb": "sandybridge", "snb_ep": "jaketown", "slm": "silvermont", "knl": "knightslanding"}
PASTED = {"spr": "GenuineIntel-6-8F-8", "tgl": "GenuineIntel-6-8C-1", "skl": "GenuineIntel-6-5E-3",
          "clx": "GenuineIntel-6-55-7", "adl": "GenuineIntel-6-97-2", "n2": "0x00000000410fd490",
          "zen4": "AuthenticAMD-25-11-1", "zen5": "AuthenticAMD-26-2-1", "power9": "0x004e0202",
          "power10": "0x00800200"}
FORMATS = {"event": "config:0-7,32-35", "any": "config:21", "offcore_rsp": "config1:0-63",
           "ldlat": "config1:0-15", "frontend": "config1:0-23"}


@functools.cache
def tables():
    folder = harness.CACHE / "perf-tables"
    if not (folder / "arch").exists():
        subprocess.run([harness.ROOT / "src/dist/fetch.sh", harness.CACHE, "amd64", folder, SOURCE],
                       check=True)
        subprocess.run(["tar", "-xJf", f"usr/src/{SOURCE}.tar.xz", "--strip-components=4",
                        f"{SOURCE}/tools/perf/pmu-events/arch"], cwd=folder, check=True)
    return folder / "arch"


def read(folder):
    return [entry for path in sorted(folder.glob("*.json"))
            for entry in json.loads(path.read_text())
            if isinstance(entry, dict)]


def entries(model):
    common = {(entry.get("EventName") or entry["MetricName"]).lower(): entry
              for entry in read(tables() / model.split("/")[0])}
    return [{**common.get(entry.get("ArchStdEvent", "").lower(), {}), **entry}
            for entry in read(tables() / model)]


def encode(model, entry):
    def field(key):
        return int(entry.get(key, "0").split(",")[0], 0)

    code = field("EventCode")
    if model.startswith("x86"):
        code = FIXED.get(entry["EventName"].lower(), (
            code & 255 | code >> 8 << 32 | field("UMask") << 8 | field("EdgeDetect") << 18
            | field("AnyThread") << 21 | field("Invert") << 23 | field("CounterMask") << 24))
    return code, field("MSRValue")


def imported(folder, cpu):
    path = folder / f"{cpu}.yaml"
    if not path.exists():
        harness.run("--import-perf", tables(), "--cpu", cpu, "-o", path)
    return path


def test_every_model_imports(tmp_path):
    done = 0
    for arch in "x86", "arm64", "powerpc":
        for row in list(csv.reader((tables() / arch / "mapfile.csv").read_text().split("\n")))[1:]:
            if row and not row[0].startswith("#"):
                cpu = re.sub(r"\(([^|)]*).*?\)", r"\1", row[0]).replace("[[:xdigit:]]", "[3]")
                cpu = re.sub(r"\[(.).*?\](\{4\})?\+?", lambda m: m[1] * (4 if m[2] else 1), cpu)
                harness.run("--check", imported(tmp_path, cpu))
                done += 1
    assert done > 70


@pytest.mark.parametrize("profile", SHIPPED)
def test_shipped_codes_are_the_tables(profile):
    model = SHIPPED[profile]
    wanted = {(entry.get("Unit", "cpu"), entry["EventName"].lower()): encode(model, entry)[0]
              for entry in entries(model) if "EventName" in entry}
    pairs = [(name, code, wanted.get((pmu, re.sub(r"^[PE]\.", "", name).lower())))
             for name, pmu, code in coded_events(profile)]
    pairs = [pair for pair in pairs if pair[2] is not None and not re.fullmatch(OWN_CODES, pair[0])]
    assert pairs and [pair for pair in pairs if pair[1] != pair[2]] == []


@pytest.mark.parametrize("model", MODELS)
def test_imported_codes_are_the_tables(tmp_path, model):
    profile = tmp_path / "here.yaml"
    profile.write_text(re.sub(r"(?m)^match: .*", "match: {}",
                              imported(tmp_path, MODELS[model]).read_text()))
    machine = Machine(tmp_path)
    formats = FORMATS if model.startswith("x86") else {"event": "config:0-59"}
    machine.core(files={f"format/{term}": bits for term, bits in formats.items()})
    own = {event["name"] for event in listing("events", profile)
           if re.search("event=|^r[0-9a-f]+$", event.get("spec", ""))}
    events = [entry for entry in entries(model) if entry.get("EventName") in own
              and "Unit" not in entry]
    assert len(events) > 90
    for start in range(0, len(events), 200):
        part = events[start:start + 200]
        report = machine.report("--explain", "--profile", profile, "--pane", "cpu", "-e",
                                ",".join(entry["EventName"] for entry in part))
        got = {(int(event["config"], 16), int(event.get("config1", "0"), 16))
               for group in report["groups"] for event in group["events"]}
        assert [entry["EventName"] for entry in part if encode(model, entry) not in got] == []


@pytest.mark.parametrize("table, model", LIBPFM.items())
def test_libpfms_names_have_the_tables_codes(tmp_path, table, model):
    machine = Machine(tmp_path)
    machine.core()
    roots, env = machine.start()
    options = {"binary": harness.PMTOP_SIM, "env": {**env, "LIBPFM_FORCE_PMU": table}}
    known = {event["name"].split("::")[-1].replace(":", ".") for event in harness.records(
        *roots, "--list", "events", **options)[0]["events"] if event["source"] == table}
    wanted = {entry["EventName"]: encode("x86", entry) for entry in entries(f"x86/{model}")
              if entry.get("EventName") in known and "Unit" not in entry}
    if table == "slm":
        wanted["CPU_CLK_UNHALTED.REF"] = 0x13c, 0  # the table's own code, which perf overrides
    report, = harness.records(*roots, "--explain", "--pane", "cpu", "-e", ",".join(wanted),
                              **options)
    got = {(int(event["config"], 16) & ~0x530000, int(event.get("config1", "0"), 16))
           for group in report["groups"] for event in group["events"]}
    assert len(wanted) > 50 and [name for name, code in wanted.items() if code not in got] == []


class Evaluator:
    """perf's formulas are Python's, apart from their names and from division by zero."""

    def __init__(self, model):
        self.metrics = {entry["MetricName"].lower(): entry for entry in entries(model)
                        if "MetricExpr" in entry}
        self.events = {entry["EventName"].lower() for entry in entries(model)
                       if "EventName" in entry and "Unit" not in entry}
        self.random = random.Random(1)
        self.counts = {name: self.random.randrange(10 ** 8, 10 ** 9)
                       for name in sorted(self.events)}

    def name(self, word):
        if word in self.metrics:
            return self.metric(word)
        if word in ("#smt_on", "#core_wide", "#slots"):
            return {"#smt_on": 0, "#core_wide": 1, "#slots": 8}[word]
        word = word.replace("\\", "").replace("@", "/")
        if not (word in self.events or re.fullmatch(r"topdown-.*|cpu/.*,.*/", word)):
            raise KeyError(word)
        return self.counts.setdefault(word, self.random.randrange(10 ** 8, 10 ** 9))

    def metric(self, name):
        text = re.sub(r"(?<![\w.])(?!(?:if|else|min|max|d_ratio)\b)[#a-z_](?:[\w.:@?]|\\.)*",
                      lambda match: f"name({match[0]!r})", self.metrics[name]["MetricExpr"].lower())
        # perf counts the events of both sides of an `if`.
        for word in re.findall(r"name\(('.*?')\)", text):
            with contextlib.suppress(KeyError, ZeroDivisionError):
                self.name(eval(word))
        return eval(text, {"name": self.name, "d_ratio": lambda a, b: a / b if b else 0})


@pytest.mark.parametrize("model", MODELS)
def test_imported_metrics_have_the_tables_values(tmp_path, model):
    evaluator, wanted = Evaluator(model), {}
    for name, entry in evaluator.metrics.items():
        try:
            scale = float(re.match(r"[\d.]+(e[-+]?\d+)?", entry.get("ScaleUnit", "1"))[0])
            wanted[entry["MetricName"]] = evaluator.metric(name) * scale
        except (KeyError, ZeroDivisionError):
            pass
    paste = "".join(f"{count},,{name},1000,100.00,,\n" for name, count in evaluator.counts.items())
    profile = imported(tmp_path, MODELS[model])
    with open(profile, "a") as file:
        file.write("constants: {smt_on: 0, core_wide: 1}\n")
    got = harness.records("--replay", "-", "--profile", profile, "-M", ",".join(wanted),
                          input=paste)[-1]["panes"]["cpu"]["total"]["values"]
    assert len(wanted) > 15
    assert {name: (got[name], value) for name, value in wanted.items()
            if got[name] is None
            or not math.isclose(got[name], value, rel_tol=1e-9, abs_tol=1e-9)} == {}


def test_what_real_machines_printed(tmp_path):
    folder = harness.shared_data("perf-stat")
    with open(folder / "expected.tsv") as file:
        expected = [row for row in csv.DictReader(file, delimiter="\t")
                    if row["verdict"] == "match"]
    wrong = []
    for row in expected:
        name = ("cpu_atom." if row["pmu"] == "cpu_atom" else "") + row["metric"]
        profile = imported(tmp_path, PASTED[row["file"].split("-")[0]])
        got = [record["panes"]["cpu"]["total"]["values"][name] for record in harness.records(
            "--replay", folder / row["file"], "--profile", profile, "-M", name)]
        digit = 10 ** -len(row["printed"].partition(".")[2])
        if not any(value is not None and abs(value - float(row["printed"])) <= 0.5001 * digit
                   for value in got):
            wrong.append((row["file"], name, row["printed"], got))
    assert len(expected) > 80 and wrong == []
