#!/bin/bash
# SPDX-License-Identifier: MIT
# Builds QEMU with our devices, and prints the directory that holds qemu-system-arm.
# The tree's objects are kept, so a change to a device costs seconds.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=tools/setup/common.sh
. "$here/../../../tools/setup/common.sh"
# shellcheck source=tools/setup/debian.sh
. "$here/../../../tools/setup/debian.sh"

sources=("$here"/../qemu/*.[ch] "$here/../qemu/meson.build")

build_qemu() {
	local tree

	tree=$("$here/qemu-tree.sh")
	if [ -e "$tree/build/qemu-system-arm" ]; then
		say "rebuilding QEMU's FPGA devices (about 20 seconds)"
	else
		say "compiling QEMU (about 4 minutes on 2 cores, once)"
	fi
	rm -f "$tree"/hw/arm/dmaring/*
	cp "${sources[@]}" "$tree/hw/arm/dmaring"
	if ! ninja -C "$tree/build" -j"$(nproc)" qemu-system-arm >"$1/build.log" 2>&1; then
		tail -n 40 "$1/build.log"
		die "QEMU did not build: see $1/build.log"
	fi
	cp "$tree/build/qemu-system-arm" "$1"
	ln -s "$tree" "$1/tree"
}

need_packages "running QEMU" libglib2.0-0 libpixman-1-0 libfdt1
cached qemu build_qemu "$here/qemu.sh" "$here/qemu-tree.sh" "${sources[@]}"
