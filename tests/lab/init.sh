#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process: runs /script and sends /out to the console, or else offers a shell.
/bin/busybox --install -s /bin
export PATH=/usr/local/bin:/usr/bin:/bin HOME=/root LANG=C.UTF-8
mkdir -p /proc /sys /dev /etc /tmp /out /root
chmod 1777 /tmp /out
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t tracefs tracefs /sys/kernel/tracing
mount -t cgroup2 cgroup2 /sys/fs/cgroup
printf 'root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n' >/etc/passwd
printf 'root:x:0:\nnogroup:x:65534:\n' >/etc/group
hostname "emulated-$(uname -m)"
cd /out || exit

if [ -e /script ]; then
	sh -e /script </dev/null >/out/stdout 2>/out/stderr
	echo $? >/out/status
	dmesg -n 1
	echo '=== results'
	tar cz . | base64
	echo '=== end'
else
	stty rows "${rows:-24}" cols "${columns:-80}"
	echo "Try 'pmtop', with 'user_loop 100000 &' for load. Only cycles and instructions count here."
	echo "'exit' ends the guest."
	setsid cttyhack sh
fi
poweroff -f
