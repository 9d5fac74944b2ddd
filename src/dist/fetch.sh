#!/bin/bash
# usage: fetch.sh CACHE ARCH FOLDER PACKAGE...
# Unpacks packages of any architecture into FOLDER. The host's package state is only read, and no
# package's script runs, so no service starts. PACKAGE+ takes the libraries it needs as well;
# PACKAGE@ takes what the metapackage PACKAGE stands for.
set -euo pipefail
mkdir -p "$1/apt-$2/lists/partial" "$(dirname "$3")"
state=$(realpath "$1/apt-$2")
arch=$2
folder=$(realpath "$3")
shift 3

exec 9>"$state/lock"
flock 9
[ "$(cat "$folder/.packages" 2>/dev/null)" != "$*" ] || exit 0
if ! command -v apt-get >/dev/null; then
	echo "Unpacking $* needs apt." >&2
	exit 1
fi
echo "Unpacking for $arch into $folder: $*" >&2

touch "$state/status"
# The host's hooks would act on the host's own cache.
cat >"$state/apt.conf" <<END
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Architectures;
APT::Architecture "$arch";
APT::Architectures { "$arch"; };
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
Acquire::Retries "3";
Dir::State::Lists "$state/lists";
Dir::State::status "$state/status";
Dir::Cache "$state";
Dir::Cache::pkgcache "pkgcache.bin";
END
apt=(-c "$state/apt.conf")
if [ -z "$(find "$state" -name updated -mmin -60)" ]; then
	# One unreachable source need not stop the others from serving.
	apt-get "${apt[@]}" -qq update && touch "$state/updated"
fi

packages=()
for package; do
	case $package in
	*@) names=$(apt-cache "${apt[@]}" depends "${package%@}" | awk '/Depends:/ { print $2 }') ;;
	*+) names=$(apt-get "${apt[@]}" -s --no-install-recommends install "${package%+}" |
		awk -v self="${package%+}" '/^Inst/ && ($2 == self || $2 ~ /^z?lib/) { print $2 }') ;;
	*) names=$package ;;
	esac
	mapfile -t -O ${#packages[@]} packages <<<"$names"
done

rm -rf "$folder" "$state/debs"
mkdir -p "$folder" "$state/debs"
cd "$state/debs"
apt-get "${apt[@]}" -qq download "${packages[@]}"
for deb in *.deb; do
	dpkg -x "$deb" "$folder"
done
rm -rf "$state/debs" "$folder/usr/share/doc" "$folder"/lib/modules "$folder"/usr/lib/modules
echo "$*" >"$folder/.packages"
