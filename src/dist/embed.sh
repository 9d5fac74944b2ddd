#!/bin/sh
# usage: embed.sh BUILD_DIR FILE...
# Prints the C definition of embedded_files. A path loses its leading BUILD_DIR.
set -eu
build=$1
shift

echo '#include "base/embedded.h"'
n=0
for file; do
	echo "static _Alignas(8) const unsigned char file${n}[] = {"
	od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
	echo '0 };'
	n=$((n + 1))
done
echo 'const struct embedded_file embedded_files[] = {'
n=0
for file; do
	echo "{ \"${file#"$build"/}\", (const char *)file$n, sizeof(file$n) - 1 },"
	n=$((n + 1))
done
echo '{ 0 } };'
