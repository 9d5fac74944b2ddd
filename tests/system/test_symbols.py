"""Names for addresses, wherever the code came from and whatever its files hold."""

import bisect
import collections
import lzma
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import harness
from harness import workload
from profiling import functions, share, sums, time_ms

SOURCES = harness.ROOT / "tests/workloads"
MS = 100
MOST = 0.6 * MS


@pytest.fixture(autouse=True)
def perf_allowed():
    harness.need_perf()


@pytest.fixture
def folder():
    """Writable by any user."""
    path = harness.public.__wrapped__(SOURCES / "spin.h").parent
    path.chmod(0o777)
    return path


@pytest.fixture
def library(folder):
    return Path(shutil.copy(workload("libhot.so"), folder))


def places(*steps, **options):
    return time_ms(workload("places"), "ms", MS, *steps, **options)


def compile_c(output, source, *flags):
    subprocess.run([harness.need_program("gcc"), "-O2", "-D_GNU_SOURCE", "-pthread",
                    f"-I{SOURCES}", "-o", output, source, *flags], check=True)
    return output


def objcopy(*args):
    subprocess.run([harness.need_program("objcopy"), *args], check=True)


def unnamed(spent, name):
    return sum(ms for symbol, ms in spent.items() if re.fullmatch(
        re.escape(name) + r"\+0x[0-9a-f]+", symbol))


@pytest.mark.parametrize("flags", ["-pie -fPIE", "-no-pie", "-static -w",
                                   "-pie -fPIE -Wl,-Ttext=0x345678"])
def test_executables(folder, flags):
    program = compile_c(folder / "two words é", SOURCES / "phases.c", *flags.split())
    assert time_ms(program, 1)["spin"] > 40


def test_dlopen_at_the_address_of_a_closed_library(folder, library):
    other = folder / "other.so"
    objcopy("--redefine-sym", "hidden_spin=other_spin", library, other)
    spent = places("open", library, "call", "library_hidden", "close",
                   "open", other, "call", "library_hidden")
    assert min(spent["hidden_spin"], spent["other_spin"]) > MOST


def test_exec_between_programs_at_the_same_address(folder):
    first = compile_c(folder / "first", SOURCES / "places.c", "-no-pie")
    objcopy("--redefine-sym", "main_spin=second_spin", first, folder / "second")
    spent = time_ms(first, "ms", MS, "main", "exec", folder / "second", "ms", MS, "main")
    assert min(spent["main_spin"], spent["second_spin"]) > MOST


@pytest.mark.parametrize("unprivileged", [False, True])
def test_a_deleted_library(library, unprivileged):
    harness.need_perf(unprivileged)
    found = functions("-e", "cpu-clock", "--", workload("places"), "open", library,
                      "shell", f"rm {library}", "ms", 400, "call", "library_spin",
                      unprivileged=unprivileged)
    assert (found[0]["symbol"], found[0]["object"]) == ("library_spin", str(library))


def test_a_deleted_program(folder):
    harness.need_perf(unprivileged=True)
    program = shutil.copy(workload("places"), folder)
    spent = time_ms(program, "shell", f"rm {program}", "ms", 400, "main", unprivileged=True)
    assert spent["main_spin"] > 300


@pytest.mark.parametrize("replace", ["mkfifo {0}", "mkdir {0}", "ln -s /dev/zero {0}",
                                     "cp {1} {0}"])
def test_what_replaces_a_library_neither_blocks_nor_lends_its_names(folder, library, replace):
    harness.need_perf(unprivileged=True)
    impostor = folder / "impostor.so"
    objcopy("--redefine-sym", "hidden_spin=impostor", library, impostor)
    spent = places("open", library, "shell", f"rm {library}; " + replace.format(library, impostor),
                   "call", "library_hidden", "main", unprivileged=True)
    assert spent["impostor"] == 0
    assert spent["hidden_spin"] + unnamed(spent, "libhot.so") > MOST
    assert spent["main_spin"] > MOST


def test_a_program_rewritten_in_place_gets_its_new_names(folder):
    program, second = folder / "program", folder / "second"
    shutil.copy(workload("places"), program)
    objcopy("--redefine-sym", "main_spin=second_spin", program, second)
    spent = time_ms("sh", "-c", f"{program} main; sleep 0.2; cat {second} >{program}; "
                                f"{program} main")
    assert spent["second_spin"] > 120
    assert spent["main_spin"] > 120


def test_short_lived_processes_keep_their_names():
    spent = time_ms("sh", "-c", f"for i in $(seq 50); do {workload('places')} ms 4 main; done")
    assert spent["main_spin"] > 120
    assert unnamed(spent, "[unknown]") == 0


def test_an_unknown_address_is_an_offset_in_its_object(library):
    listing = subprocess.check_output(["objdump", "-dF", "--disassemble=hidden_spin", library],
                                      text=True)
    start = int(re.search(r"<hidden_spin> \(File Offset: (\w+)\):", listing)[1], 16)
    objcopy("--strip-all", library)
    spent = places("open", library, "call", "library_hidden", "call", "library_spin")
    assert spent["library_spin"] > MOST
    assert spent[f"libhot.so+{start:#x}"] > MOST


def split_debug(library, debug_file):
    debug_file.parent.mkdir(parents=True, exist_ok=True)
    objcopy("--only-keep-debug", library, debug_file)
    objcopy("--strip-all", library)


def test_a_debug_file_by_build_id(folder, library):
    harness.need_namespaces()
    if not os.path.isdir("/usr/lib/debug"):
        pytest.skip("no /usr/lib/debug to mount over")
    build_id = re.search(r"Build ID: (\w+)",
                         subprocess.check_output(["readelf", "-n", library], text=True))[1]
    split_debug(library, folder / f"debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
    mounted = ["unshare", "--mount", "sh", "-c",
               f'mount --bind {folder}/debug /usr/lib/debug && exec "$@"', "sh"]
    assert places("open", library, "call", "library_hidden", prefix=mounted)["hidden_spin"] > MOST


def test_a_debug_file_beside_the_library_must_be_its_own(folder, library):
    split_debug(library, folder / "libhot.so.debug")
    assert places("open", library, "call", "library_hidden")["hidden_spin"] > MOST
    compile_c(library, SOURCES / "libhot.c", "-shared", "-fPIC", "-s", "-Wl,--build-id=0x1234")
    assert unnamed(places("open", library, "call", "library_hidden"), "libhot.so") > MOST


@pytest.mark.parametrize("owner", [0, harness.NOBODY])
def test_root_follows_only_its_own_link_to_a_debug_file(folder, library, owner):
    harness.need_root()
    split_debug(library, folder / "elsewhere")
    (folder / "libhot.so.debug").symlink_to("elsewhere")
    os.lchown(folder / "libhot.so.debug", owner, owner)
    spent = places("open", library, "call", "library_hidden")
    assert (unnamed(spent, "libhot.so") if owner else spent["hidden_spin"]) > MOST


def test_a_container_with_its_own_files_and_pids(folder):
    harness.need_namespaces()
    inside = folder / "inside"
    inside.mkdir()
    program = inside / "program"
    objcopy("--redefine-sym", "main_spin=host_decoy", workload("places"), program)
    objcopy("--redefine-sym", "main_spin=short_spin", workload("places"), folder / "short")
    script = (f"mount -t tmpfs none {inside} && cp {workload('places')} {program} && "
              f"cp {folder}/short {inside} && cd {inside} && "
              "for i in $(seq 20); do ./short ms 4 main; done; sleep 0.3; "
              "mount -t tmpfs none /tmp; ./program main jit contained")
    spent = time_ms("unshare", "--mount", "--pid", "--fork", "sh", "-c", script)
    assert spent["host_decoy"] == 0
    assert min(spent["main_spin"], spent["contained"]) > 120
    assert spent["short_spin"] > 40


def test_the_vdso():
    found = functions("-e", "cpu-clock", "--", workload("places"), "vdso")
    inside = sums([row for row in found if row["object"] == "[vdso]"], "cpu-clock")
    if not inside:
        pytest.skip("this machine's clock is not read in the vDSO")
    assert "clock_gettime" in inside.most_common(1)[0][0]


def test_a_bpf_program_that_is_loaded_after_kallsyms_was_read():
    harness.need_bpf()
    loop = workload("bpf_loop")
    found = functions("-e", "cpu-clock", "-d", 0.1, "--", "sh", "-c",
                      f"{loop} early 200; {loop} late 200")
    for name in "early", "late":
        assert sum(row["values"]["cpu-clock"] for row in found
                   if re.fullmatch(f"bpf_prog_.*_{name}", row["symbol"])) > 1e8


def test_the_kernel():
    harness.need_cpu_perf()
    lines = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
    if not any(int(line[0], 16) for line in lines):
        pytest.skip("kernel addresses are hidden")
    found = functions("-e", "cpu-clock", "--", workload("kernel_loop"), 50)
    assert share(sums(found, "cpu-clock", "object"), "[kernel]") > 0.9
    assert "chacha" in found[0]["symbol"]
    assert found[0]["symbol"] in {line[2] for line in lines}


def test_each_kernel_sample_has_the_name_that_kallsyms_gives_its_address():
    harness.need_cpu_perf()
    names = collections.defaultdict(set)
    for address, _, name, *_ in map(str.split, Path("/proc/kallsyms").read_text().splitlines()):
        names[int(address, 16)].add(name)
    starts = sorted(names)
    if not starts[-1]:
        pytest.skip("kernel addresses are hidden")
    found = [sample for sample in harness.records("--samples", "-e", "cpu-clock", "--", "sh", "-c",
                                                  "for i in $(seq 100); do ls /proc; done >&2")
             if sample.get("object") == "[kernel]" and not sample["symbol"].startswith("bpf_prog")]
    assert len({sample["symbol"] for sample in found}) > 50
    for sample in found:
        assert sample["symbol"] in names[starts[bisect.bisect(starts, int(sample["ip"], 16)) - 1]]


MAP = "/tmp/perf-$PLACES_PID.map"


@pytest.fixture
def jit(folder):
    """Runs `places`, and afterwards removes its map."""
    yield lambda *steps, **options: places("shell", f"echo {MAP} >{folder}/map", *steps, **options)
    if (folder / "map").exists():
        Path((folder / "map").read_text().strip()).unlink(missing_ok=True)


def test_jit_code_that_is_listed_as_it_appears(jit):
    spent = jit("jit", "LazyCompile:*first a.js:1", "ms", 300, "jit", "second")
    assert spent["LazyCompile:*first a.js:1"] > MOST
    assert spent["second"] > 3 * MOST


@pytest.mark.parametrize("damage", [
    f"head -c 300000 /dev/urandom >{MAP}; echo >>{MAP}",
    f"head -c 300000 /dev/zero | tr '\\0' f >{MAP}; echo >>{MAP}",
    f"printf '0 ffffffffffffffff all\\nffffffffffffffff 100 wraps\\n1000\\n1000 10\\r\\n' >{MAP}",
])
def test_damaged_lines_of_a_map_cost_only_themselves(jit, damage):
    assert jit("shell", damage, "jit", "intact")["intact"] > MOST


LIST_CODE = r"sed -n 's/^\([0-9a-f]*\)-.* rwxp .*/\1 100 named/p' /proc/$PLACES_PID/maps"


@pytest.mark.parametrize("install, believed", [
    (f"cp list {MAP}", True),
    (f"mkfifo {MAP}", False),
    (f"truncate -s 1T {MAP}", False),
    (f"ln -s $PWD/list {MAP}", False),
    (f"touch -d 2001-01-01 list; mv list {MAP}", False),
    (f"chown 12345 list; mv list {MAP}", False),
], ids=["late", "fifo", "huge", "link", "stale", "strangers"])
def test_which_maps_are_believed(jit, folder, install, believed):
    if "chown" in install:
        harness.need_root()
    spent = jit("jit", "-", "shell", f"cd {folder}; {LIST_CODE} >list; {install}", "main")
    assert (spent["named"] if believed else spent["[jit]"]) > MOST
    assert spent["main_spin"] > MOST


@pytest.mark.parametrize("mangled, name", [
    ("_ZN3geo6MatrixIdE8multiplyERKS1_", "geo::Matrix<double>::multiply"),
    ("_ZN4demo6parser5Lexer4next17h0123456789abcdefE", "demo::parser::Lexer::next"),
    ("_RNvNtCs1234_4demo6parser5parse", "demo::parser::parse"),
    ('=a,"b"\x1b[2J\n', '=a,"b"\x1b[2J\n'),
])
def test_names_as_their_source_spells_them(library, mangled, name):
    objcopy("--redefine-sym", "hidden_spin=" + "x" * len(mangled), library)
    library.write_bytes(library.read_bytes().replace(b"x" * len(mangled), mangled.encode()))
    assert places("open", library, "call", "library_hidden")[name] > MOST


@pytest.mark.parametrize("offset, patch", [(0x28, b"\xff" * 8), (0x3c, b"\0\0"),
                                           (0x3c, b"\xff\xff")],
                         ids=["sections-elsewhere", "no-sections", "too-many-sections"])
def test_a_damaged_elf_costs_only_its_own_names(library, offset, patch):
    with library.open("r+b") as file:
        file.seek(offset)
        file.write(patch)
    spent = places("open", library, "call", "library_hidden", "main")
    assert unnamed(spent, "libhot.so") > MOST
    assert spent["main_spin"] > MOST


def test_a_debug_link_with_any_name(folder, library):
    objcopy("--only-keep-debug", library, folder / "elsewhere.dbg")
    objcopy("--strip-all", f"--add-gnu-debuglink={folder}/elsewhere.dbg", library)
    assert places("open", library, "call", "library_hidden")["hidden_spin"] > MOST


def test_symbols_packed_into_the_library(folder, library):
    objcopy("--only-keep-debug", library, folder / "mini")
    (folder / "mini.xz").write_bytes(lzma.compress((folder / "mini").read_bytes()))
    objcopy("--strip-all", "--add-section", f".gnu_debugdata={folder}/mini.xz", library)
    assert places("open", library, "call", "library_hidden")["hidden_spin"] > MOST


def test_overloads_are_two_functions(folder):
    (folder / "two.cc").write_text(
        '#include "spin.h"\nNAMED void work(int) { spin_for_ms(150); }\n'
        "NAMED void work(double) { spin_for_ms(50); }\nint main() { work(1); work(1.0); }\n")
    spent = time_ms(compile_c(folder / "two", folder / "two.cc"))
    assert spent["work(int)"] > 2 * spent["work(double)"] > 60


def test_a_stub_has_its_targets_name(folder):
    (folder / "calls.c").write_text("int abs(int);\nint main(void) { "
                                    "for (int i = 0; i < 100000000; "
                                    "i++) abs(i); }\n")
    assert time_ms(compile_c(folder / "calls", folder / "calls.c", "-fno-builtin"))["abs@plt"] > 0


@pytest.mark.parametrize("suffix, compiler", [("c", "gcc"), ("cc", "g++")])
def test_static_functions_of_one_name_are_told_apart(folder, suffix, compiler):
    for name, turns in ("first", 150_000_000), ("second", 50_000_000):
        (folder / f"{name}.{suffix}").write_text(
            f"static void work(void) {{ for (volatile int i = 0; i < {turns}; i = i + 1); }}\n"
            f"void {name}(void) {{ work(); }}\n")
    (folder / f"main.{suffix}").write_text(
        "void first(void), second(void); int main(void) { first(); second(); }")
    subprocess.run([harness.need_program(compiler), "-o", folder / "namesakes",
                    *(folder / f"{name}.{suffix}" for name in ("main", "first", "second"))],
                   check=True)
    assert [name for name, _ in time_ms(folder / "namesakes").most_common(2)] == ["work#2", "work"]


def test_a_running_program_keeps_its_names_when_it_is_touched(folder):
    program = shutil.copy(workload("nested"), folder)
    found = time_ms("sh", "-c", f"{program} plain 300 & sleep 0.005; touch {program}; wait")
    assert found["inner"] > 200
