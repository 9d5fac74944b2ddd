#!/bin/bash
# usage: deps.sh check|install SET...
# Names, or installs, the packages of packages.txt whose contents this machine lacks.
set -euo pipefail
action=$1
shift
sets=" $* "
export CC=${CC:-cc} CLANG=${CLANG:-clang} LLVM_STRIP=${LLVM_STRIP:-llvm-strip}
PATH=$PATH:/usr/sbin:/sbin

present() {
	local name
	case $1 in
	\$*) name=${1#\$} && command -v "${!name%% *}" ;;
	\<*)
		# shellcheck disable=SC2086 # Both hold several words.
		printf '#if !__has_include(%s)\n#error\n#endif\n' "$1" | $CC ${CPPFLAGS:-} -E -
		;;
	py:*) /usr/bin/python3 -c "import importlib.util as u; exit(not u.find_spec('${1#py:}'))" ;;
	*\|*) present "${1%%|*}" || present "${1#*|}" ;;
	/*) compgen -G "$1" ;;
	*) command -v "$1" ;;
	esac >/dev/null 2>&1
}

if command -v apt-get >/dev/null; then manager=apt; else manager=dnf; fi
missing=()
while read -r set need apt dnf; do
	if [ $manager = apt ]; then package=$apt; else package=$dnf; fi
	if [[ $sets == *" $set "* && $package != - && " ${missing[*]} " != *" $package "* ]]; then
		present "$need" || missing+=("$package")
	fi
done <"$(dirname "$0")/packages.txt"
[ ${#missing[@]} -gt 0 ] || exit 0

exec >&2
if [ "$action" = check ]; then
	echo "Missing packages: ${missing[*]}"
	echo "Run 'make deps' to install them."
	exit 1
fi
if ! command -v $manager >/dev/null; then
	echo "Neither apt nor dnf is here. Install the equivalents of: ${missing[*]}"
	exit 1
fi

echo "Installing with $manager: ${missing[*]}"
sudo=()
if [ "$(id -u)" != 0 ]; then
	command -v sudo >/dev/null || { echo "That needs root, and sudo is not here." && exit 1; }
	sudo=(sudo)
fi
if [ $manager = apt ]; then
	# One unreachable source need not stop the others from serving.
	"${sudo[@]}" apt-get -qq update || true
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
		apt-get -qq -y -o DPkg::Lock::Timeout=120 --no-install-recommends install "${missing[@]}"
else
	"${sudo[@]}" dnf -y install "${missing[@]}"
fi
