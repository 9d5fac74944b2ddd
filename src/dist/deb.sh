#!/bin/sh
# usage: deb.sh FOLDER VERSION
# Packs the installed tree FOLDER/root, and leaves the package beside FOLDER.
set -eu
umask 022
control=$(realpath "$(dirname "$0")/control")
cd "$1"

strip root/usr/bin/pmtop
gzip -9n root/usr/share/man/man1/pmtop.1
mv root/usr/share/doc/pmtop/LICENSE root/usr/share/doc/pmtop/copyright

# dpkg-shlibdeps insists on a source package's layout.
mkdir debian root/DEBIAN
touch debian/control
depends=$(dpkg-shlibdeps -O root/usr/bin/pmtop)
sed -e "s/@VERSION@/$2/; s/@ARCH@/$(dpkg --print-architecture)/" \
	-e "s/@SIZE@/$(du -sk root | cut -f1)/; s/@DEPENDS@/${depends#*=}/" \
	"$control" >root/DEBIAN/control
(cd root && find usr -type f -exec md5sum {} +) >root/DEBIAN/md5sums
dpkg-deb --root-owner-group --build root ..
