#!/bin/bash
# SPDX-License-Identifier: MIT
# Builds a small Linux with the kernel's checkers on, and prints the directory that holds it:
#   vmlinuz   for the n800          build/    what modules are built against, for KDIR
# The tree's objects are kept, so a change to debug-kernel.config costs only what it touches.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=tools/setup/common.sh
. "$here/../../../tools/setup/common.sh"
# shellcheck source=tools/setup/debian.sh
. "$here/../../../tools/setup/debian.sh"

source_package=linux-source-6.12
config=$here/debug-kernel.config

unpack_linux() {
	local tree=$1

	say "downloading Linux's source (150 MB, and 2 GB when unpacked and built, once)"
	private_apt_init "$tree/apt" armhf deb
	unpack_packages "$tree/apt/root" "$source_package"
	tar -C "$tree" --strip-components=1 -xf "$tree/apt/root/usr/src/$source_package.tar.xz"
	rm -rf "$tree/apt"

	# On ARM an unloaded module leaves its red zones poisoned, and the next one is blamed.
	sed -i '/^\tmemset(ptr, 0, size);/i \\tkasan_unpoison_range(ptr, size);' \
		"$tree/kernel/module/main.c"
}

# The variables of our own build are not meant for it.
kbuild() {
	env -u MAKEFLAGS -u CC -u CFLAGS -u LDFLAGS -u O -u V make -s -j"$(nproc)" ARCH=arm \
		CROSS_COMPILE=arm-linux-gnueabihf- "$@"
}

build_linux() {
	local dir=$1 tree

	tree=$(cached linux-debug-tree unpack_linux \
		<(echo "$source_package" && declare -f unpack_linux))
	cd "$tree"
	say "compiling the debug kernel (about 5 minutes on 2 cores, once)"
	kbuild KCONFIG_ALLCONFIG="$config" allnoconfig
	if grep '^CONFIG_' "$config" | grep -vxFf .config; then
		die "Kconfig did not take these lines of $config"
	fi
	kbuild zImage modules

	cp arch/arm/boot/zImage "$dir/vmlinuz"
	mkdir "$dir/build"
	cp -a --parents Makefile .config Module.symvers include scripts \
		arch/arm/{Makefile,include,tools} "$dir/build"
}

need_packages "the debug kernel" bc bison flex perl xz-utils make gcc libc6-dev \
	gcc-arm-linux-gnueabihf
cached linux-debug build_linux "$here/debug-kernel.sh" "$config"
