#!/bin/bash
# SPDX-License-Identifier: MIT
# Fetches what the guest takes from Debian, and prints the directory that holds it:
#   vmlinuz   the armmp kernel          build/    its headers, for KDIR
#   busybox   the guest's shell         source/   the kselftest harness and checkpatch
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=tools/setup/common.sh
. "$here/../../../tools/setup/common.sh"
# shellcheck source=tools/setup/debian.sh
. "$here/../../../tools/setup/debian.sh"

series=6.12

fetch_kernel() {
	local dir=$1 image headers common kbuild

	say "downloading Linux $series for the guest (230 MB, about a minute, once)"
	cd "$dir"
	private_apt_init "$dir/apt/guest" armhf deb
	image=$(dependency_of "linux-image-$series-armmp" linux-image-)
	headers=linux-headers-${image#linux-image-}
	common=$(dependency_of "$headers" 'linux-headers-.*-common')
	kbuild=$(dependency_of "$headers" linux-kbuild-)
	unpack_packages "$dir/root" "$headers" "$common"
	unpack_packages "$dir/unpacked" "$image" busybox-static "linux-source-$series"

	# Kbuild's helper programs run on the host.
	private_apt_init "$dir/apt/host" "$(dpkg --print-architecture)" deb
	unpack_packages "$dir/root" "$kbuild"
	sed -i "s|/usr/src/|$dir/root/usr/src/|" "root/usr/src/$headers/Makefile"
	ln -s "root/usr/src/$headers" build

	mv unpacked/boot/vmlinuz-* vmlinuz
	mv unpacked/bin/busybox busybox
	mkdir source
	tar -C source --strip-components=1 -xf "unpacked/usr/src/linux-source-$series.tar.xz" \
		--wildcards --no-wildcards-match-slash '*/tools/testing/selftests/kselftest*.h' \
		'*/scripts/checkpatch.pl' '*/scripts/spelling.txt' '*/scripts/const_structs.checkpatch' \
		'*/scripts/mod' '*/scripts/include' '*/include/linux/license.h' \
		'*/include/linux/mod_devicetable.h' '*/include/linux/module_symbol.h'
	rm -rf apt unpacked

	# The host's modpost has the host's struct sizes, and rejects a 32-bit device table.
	env -u MAKEFLAGS make -s -C build M="$dir/source/scripts/mod" ARCH=arm \
		HOSTCFLAGS="-I$dir/source/scripts/include" modules
	cp source/scripts/mod/modpost build/scripts/mod/modpost
}

need_packages "the guest's kernel" xz-utils libelf1 make gcc libc6-dev gcc-arm-linux-gnueabihf
cached "linux-$series-armmp" fetch_kernel "$here/kernel.sh"
