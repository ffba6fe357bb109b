#!/bin/bash
# SPDX-License-Identifier: MIT
# Prints the folder of cuFFTDx's headers, for the benchmark, downloading them if need be.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=tools/setup/common.sh
. "$here/common.sh"

version=25.6.0
folder=$DMARING_CACHE/mathdx-$version
mkdir -p "$DMARING_CACHE"
exec 9>"$folder.lock"
flock 9
if [ ! -e "$folder/complete" ]; then
	[ -z "${OFFLINE-}" ] || die "OFFLINE is set, and $folder is missing, so cufftdx will be skipped"
	say "installing nvidia-mathdx $version, which is under NVIDIA's licence, in $folder (120 MB)"
	rm -rf "$folder"
	"$("$here/python.sh")" -m pip install --quiet --no-deps --no-compile --target "$folder" \
		"nvidia-mathdx==$version" >&2
	touch "$folder/complete"
fi
echo "$folder/nvidia/mathdx/include"
