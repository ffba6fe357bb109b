#!/bin/bash
# SPDX-License-Identifier: MIT
# Unpacks and configures QEMU, with a hook for our devices, and prints the tree's path. The aarch64
# target runs 32-bit machines too, so one build serves every board.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=tools/setup/common.sh
. "$here/../../../tools/setup/common.sh"
# shellcheck source=tools/setup/debian.sh
. "$here/../../../tools/setup/debian.sh"

devices=(
	NSERIES VIRTIO_MMIO VIRTIO_NET VIRTIO_BLK            # the n800
	ARM_GIC PL011 PL061 XLNX_ZDMA                        # arm64.c
	ARM_V7M SEMIHOSTING ARM_COMPATIBLE_SEMIHOSTING UNIMP # needed to link
)

unpack_qemu() {
	local tree=$1

	say "downloading and configuring QEMU (about 30 seconds, once)"
	private_apt_init "$tree/apt" "$(dpkg --print-architecture)" deb-src
	(cd "$tree/apt" && private_apt source --download-only qemu >/dev/null)
	tar -C "$tree" --strip-components=1 -xf "$tree"/apt/qemu_*.orig.tar.*
	rm -rf "$tree/apt"
	cd "$tree"
	grep -q '^7\.2\.' VERSION ||
		die "the board needs Debian 12's QEMU 7.2, and this system offers $(cat VERSION)"

	# Debian's tarball lacks the firmware that these directories want.
	sed -i "/^subdir('pc-bios')/d; /^subdir('tests')/d" meson.build
	printf 'CONFIG_%s=y\n' "${devices[@]}" >configs/devices/aarch64-softmmu/dmaring.mak

	# The n800 calls us once its devices exist.
	mkdir hw/arm/dmaring
	: >hw/arm/dmaring/meson.build
	echo "subdir('dmaring')" >>hw/arm/meson.build
	sed -i -e '/^#include "hw\/arm\/omap.h"/a #include "dmaring/n800.h"' \
		-e '/^    n8x0_cbus_setup(s);/a \    dmaring_n800_attach(s->mpu);' hw/arm/nseries.c

	mkdir build
	cd build
	../configure --target-list=aarch64-softmmu --without-default-features \
		--without-default-devices --with-devices-aarch64=dmaring --enable-tcg --enable-slirp \
		--enable-fdt=system --disable-debug-info --disable-werror --disable-qom-cast-debug \
		--with-git-submodules=ignore --meson=meson >configure.log 2>&1 ||
		die "QEMU's configure failed: see $PWD/configure.log"
}

need_packages "building QEMU" gcc libc6-dev make meson ninja-build pkgconf python3 xz-utils \
	bzip2 libglib2.0-dev libpixman-1-dev libfdt-dev zlib1g-dev libslirp-dev
cached qemu-tree unpack_qemu "$here/qemu-tree.sh"
