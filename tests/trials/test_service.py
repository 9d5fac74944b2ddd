"""The flight recorder's unit, under Debian's systemd in the arm64 guest."""

import guest
import harness

# systemd is process 1 of namespaces of its own, on a root that is a mount, as its sandbox needs.
SCRIPT = """
mkdir /new; mount -t tmpfs root /new; cp -a /systemd/* /new; cd /new
mkdir -p proc sys dev run tmp var/log usr/local/bin etc/systemd/system etc/default
cp /usr/local/bin/* usr/local/bin; cp /bin/busybox bin; cp /units/* etc/systemd/system
echo root:x:0:0::/:/bin/sh >etc/passwd
echo 'PMTOP_RECORD_OPTIONS=-d 0.2 --keep 1M' >etc/default/pmtop
mount -t sysfs sys sys; mount -t devtmpfs dev dev
unshare -mpf sh -c 'mount -t proc proc proc; mount --move . /
    container=other exec chroot . /lib/systemd/systemd --unit=trial.service' || true
cd /out; pmtop -j --total --replay /new/var/log/pmtop >replay
"""
TRIAL = """
[Unit]
DefaultDependencies=no
Wants=pmtop-record.service
SuccessAction=exit
FailureAction=exit

[Service]
Type=oneshot
ExecStart=/bin/busybox sleep 10
ExecStart=/usr/local/bin/user_loop 500
ExecStart=/bin/busybox sleep 1
"""


def test_the_recorder_counts_under_its_unit():
    unit = (harness.ROOT / "src/dist/pmtop-record.service").read_text()
    result = guest.run("arm64", SCRIPT, files={
        "systemd": guest.unpacked("arm64", "systemd", "systemd+"), "units/trial.service": TRIAL,
        "units/pmtop-record.service": unit.replace("=pmtop ", "=/usr/local/bin/pmtop ").replace(
            "[Unit]", "[Unit]\nDefaultDependencies=no")})
    last = result.records("replay")[-1]
    row, = harness.rows(last, "task", comm="user_loop")
    assert last["task_source"] == "bpf"
    assert 45 < row["values"]["cpu_pct"] * last["interval_s"] < 60
