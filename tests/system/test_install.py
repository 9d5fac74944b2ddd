"""make install, uninstall and deb from a copy of the sources, the manual page and completion."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import harness

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
MANUAL = harness.ROOT / "src/dist/pmtop.1"
PREFIX = "opt/my tools"
OPTION = r"(?<![\w-])--?[a-zA-Z][a-z-]*"


def output(*words, status=0, env=None, **options):
    done = subprocess.run([str(word) for word in words], env=harness.environment(env), text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, **options)
    assert done.returncode == status, done.stdout
    return done.stdout


def make(checkout, *words, **options):
    """With nothing of the make that started the tests but its choice of BPF."""
    bpf = re.search(r"PMTOP_(BPF=\d)", harness.PMTOP.with_name("flags").read_text())[1]
    return output("make", f"-j{os.cpu_count()}", "-C", checkout, "BUILD=build", "CFLAGS=-O0", bpf,
                  *words, env={"MAKEFLAGS": None, "MFLAGS": None}, umask=0o077, **options)


def copy_sources(folder):
    folder.mkdir()
    for name in "Makefile", "README.md", "LICENSE":
        shutil.copy(harness.ROOT / name, folder)
    for name in "src", "profiles", "views", "doc", "tests":
        shutil.copytree(harness.ROOT / name, folder / name)
    return folder


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """What a checkout installed, uninstalled and packaged before it was deleted."""
    if harness.sanitized():
        pytest.skip("it builds a binary of its own, so once is enough")
    folder = tmp_path_factory.mktemp("install")
    checkout = copy_sources(folder / "checkout")
    make(checkout, "install", f"DESTDIR={folder}/staged", f"PREFIX=/{PREFIX}")

    (folder / "emptied/usr/local/bin").mkdir(parents=True)
    (folder / "emptied/usr/local/bin/neighbour").touch()
    make(checkout, "install", f"DESTDIR={folder}/emptied")
    shutil.copytree(folder / "emptied", folder / "default")
    make(checkout, "uninstall", f"DESTDIR={folder}/emptied")

    if shutil.which("apt-get"):
        make(checkout, "deb")
        package, = checkout.glob("build/pmtop_*.deb")
        package.rename(folder / "pmtop.deb")
    shutil.rmtree(checkout)
    return folder


def assert_it_runs(binary):
    options = {"binary": binary, "cwd": "/"}
    record, = harness.records("-n", 1, "-d", 0.1, "--view", "os", **options)
    assert record["panes"]["cpu"]["total"]["values"]["cpu_pct"] is not None
    for subject in "profiles", "views":
        listed = harness.records("--list", subject, **options)[0][subject]
        assert {entry["name"] for entry in listed} >= {
            path.stem for path in harness.ROOT.glob(f"{subject}/*.yaml")}


def test_the_installed_program_runs_without_the_checkout(made):
    assert_it_runs(made / "staged" / PREFIX / "bin/pmtop")


def test_everything_goes_under_the_prefix_for_anyone_to_read(made):
    root = made / "staged" / PREFIX
    assert files_under(made / "staged") == {f"{PREFIX}/{name}" for name in files_under(root)}
    assert files_under(root) >= {
        "bin/pmtop", "share/man/man1/pmtop.1", "share/bash-completion/completions/pmtop",
        "lib/systemd/system/pmtop.service", "share/doc/pmtop/doc/install.md",
        "share/doc/pmtop/views/os.yaml"}
    for path in root.rglob("*"):
        runs = path.is_dir() or path.parent.name == "bin"
        assert path.stat().st_mode & 0o7777 == (0o755 if runs else 0o644), path


def test_installed_files_name_the_prefix_and_the_version(made):
    root = made / "staged" / PREFIX
    unit = (root / "lib/systemd/system/pmtop.service").read_text()
    assert f'\nExecStart="/{PREFIX}/bin/pmtop" --format' in unit
    assert harness.run("--version").stdout.strip() in (root / "share/man/man1/pmtop.1").read_text()


def test_uninstall_removes_its_own_files_and_no_others(made):
    assert "usr/local/bin/pmtop" in files_under(made / "default")
    assert files_under(made / "emptied") == {"usr/local/bin/neighbour"}
    assert not list((made / "emptied").rglob("pmtop*"))


def test_the_package_runs_and_declares_its_libraries(made):
    harness.need_program("apt-get")
    package, root = made / "pmtop.deb", made / "unpacked"
    output("dpkg-deb", "--raw-extract", package, root)
    assert_it_runs(root / "usr/bin/pmtop")
    output("md5sum", "--check", "DEBIAN/md5sums", cwd=root)
    control = (root / "DEBIAN/control").read_text()
    assert f"Version: {harness.run('--version').stdout.split()[1]}\n" in control
    assert all(name in control for name in ("libc6", "libncursesw6", "libpfm4", "libyaml-0-2"))
    assert "@" not in control
    listing = [line.split() for line in output("dpkg-deb", "--contents", package).splitlines()]
    assert {(mode, owner) for mode, owner, *_ in listing} == {
        (mode, "root/root") for mode in ("drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--")}
    assert files_under(root) >= {"usr/share/man/man1/pmtop.1.gz", "usr/share/doc/pmtop/copyright"}


def test_plain_make_names_what_is_missing(tmp_path):
    checkout = copy_sources(tmp_path / "checkout")
    said = make(checkout, "BPF=1", "CLANG=absent-clang", status=2)
    assert re.search(r"Missing packages:.* clang\b", said) and "make deps" in said
    assert "Installing" not in said and not list(checkout.rglob("*.o"))


def options_of_help():
    return set(re.findall(OPTION, harness.run("--help").stdout))


def choices_of_help(option):
    line = re.search(rf"^  {option} .*?  +(.*)", harness.run("--help").stdout, re.M)[1]
    return set(re.split(r", | or ", line))


def manual():
    return output(harness.need_program("man"), "--warnings=w", "--no-hyphenation", "-l", MANUAL,
                  env={"MANWIDTH": 200, "MANOPT": None, "LANG": "C"})


def test_the_manual_has_the_options_of_help():
    text = manual()
    assert "warning" not in text
    section = text.split("\nOPTIONS\n")[1].split("\nVALUES\n")[0]
    headings = re.findall(r"^ {5,7}(-.*?)(?: {2}|$)", section, re.M)
    assert set(re.findall(OPTION, " ".join(headings))) == options_of_help()
    for option in "--format", "--list", "--pane":
        assert choices_of_help(option) <= set(re.findall(r"\w+", section))


def complete(line, **options):
    """What bash offers at the end of the line. Readline makes words of : and = too."""
    if not BASH_COMPLETION.exists():
        pytest.skip("bash-completion is not installed")
    script = """. "$1"; . "$2"; COMP_LINE=$3 COMP_POINT=${#3}; shift 3
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _pmtop "$1" 2>/dev/null
        for word in "${COMPREPLY[@]}"; do printf '%s\\n' "$word"; done"""
    words = re.findall(r"[:=]|[^ :=]+", line) + [""] * line.endswith(" ")
    return set(output("bash", "-c", script, "-", BASH_COMPLETION,
                      harness.ROOT / "src/dist/completion.bash", f"pmtop {line}", "pmtop", *words,
                      env={"PATH": f"{harness.PMTOP.parent}:{os.environ['PATH']}",
                           **options.pop("env", {})}, **options).splitlines())


def test_completion_has_the_options_and_choices_of_help():
    assert complete("-") == options_of_help()
    for option in "--format", "--list", "--pane":
        assert complete(f"{option} ") == choices_of_help(option)


def test_completion_offers_no_option_in_place_of_a_value():
    valued = re.findall(rf"(?:^  |, |FILE )({OPTION}) [A-Z]", harness.run("--help").stdout, re.M)
    assert len(valued) > 25
    assert [option for option in valued if "--help" in complete(f"{option} -")] == []


@pytest.mark.parametrize("line, offered", [
    ("--view top", {"topdown"}),
    ("--view=top", {"topdown"}),
    ("--profile pow", {"power9", "power10"}),
    ("--pane cpu,gpu_", {"cpu,gpu_task"}),
    ("-M ipc,fault_r", {"ipc,fault_rate"}),
    ("-e cycles:u,minor-f", {"u,minor-faults"}),
    ("-u roo", {"root"}),
    ("--check ", {"mine.yml"}),
    ("--view ./m", {"./mine.yml"}),
    ("--replay n", {"night.pmtop"}),
    ("-- pmto", {"pmtop"}),
    ("-e cycles:u --view=os -- pmto", {"pmtop"}),
])
def test_completion_of_values(tmp_path, line, offered):
    (tmp_path / "mine.yml").touch()
    (tmp_path / "night.pmtop").touch()
    assert complete(line, cwd=tmp_path) - {"pmtop-sim"} == offered


def test_completion_offers_the_users_views_as_plain_text(tmp_path):
    (tmp_path / "pmtop/views").mkdir(parents=True)
    for name in "mine", "$(>ran)":
        (tmp_path / f"pmtop/views/{name}.yaml").write_text("extends: os\n")
    offered = complete("--view ", env={"XDG_CONFIG_HOME": tmp_path}, cwd=tmp_path)
    assert offered >= {"mine", "overview", r"\$\(\>ran\)"} and not (tmp_path / "ran").exists()
