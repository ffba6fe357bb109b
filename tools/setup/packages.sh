#!/bin/bash
# SPDX-License-Identifier: MIT
# packages.sh JOB...: installs the Debian packages that those jobs lack, in one run of apt.
set -euo pipefail
# shellcheck source=tools/setup/common.sh
. "$(dirname "$0")/common.sh"

declare -A needs=(
	[build]="gcc libc6-dev make pkg-config libfftw3-dev libjansson-dev libsndfile1-dev libzmq3-dev
		libsodium-dev libinih-dev libpng-dev"
	[man]="python3 cmark-gfm"
	[test]="libcmocka-dev g++ binutils time python3-venv ca-certificates"
	[board]="debian-archive-keyring gcc-arm-linux-gnueabihf device-tree-compiler binutils libelf1
		gcc libc6-dev make meson ninja-build pkgconf python3 perl xz-utils bzip2 libglib2.0-dev
		libpixman-1-dev libfdt-dev zlib1g-dev libslirp-dev"
	[deb]="build-essential debhelper dh-dkms dh-python python3 cmark-gfm libsoapysdr-dev"
	[bench]="libliquid-dev libsoxr-dev"
	[fuzz]="clang libclang-rt-dev"
	[lint]="clang-format clang-tidy shellcheck git g++ libsoapysdr-dev libliquid-dev libsoxr-dev"
)
packages=
for job; do
	packages+=" ${needs[$job]?is not a job}"
done
# shellcheck disable=SC2086 # one word for each package
[ $# = 0 ] || need_packages "the jobs '$*'" $packages
