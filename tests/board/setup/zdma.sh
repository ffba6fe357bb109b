#!/bin/bash
# SPDX-License-Identifier: MIT
# Debian's arm64 kernel leaves the ZynqMP DMA driver out. This fetches the driver's source, and
# prints a directory from which kbuild makes zdma.ko of it, unchanged.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
# shellcheck source=tools/setup/common.sh
. "$here/../../../tools/setup/common.sh"
# shellcheck source=tools/setup/debian.sh
. "$here/../../../tools/setup/debian.sh"

fetch_driver() {
	local dir=$1

	say "downloading the source of Linux 6.12 for zynqmp_dma (150 MB, about a minute, once)"
	cd "$dir"
	private_apt_init "$dir/apt" arm64 deb
	unpack_packages "$dir/unpacked" linux-source-6.12
	tar --strip-components=3 -xf unpacked/usr/src/linux-source-6.12.tar.xz --wildcards \
		'*/drivers/dma/dmaengine.h' '*/drivers/dma/xilinx/zynqmp_dma.c'
	rm -rf apt unpacked
	printf '%s\n' 'obj-m := zdma.o' 'zdma-y := xilinx/zynqmp_dma.o' >Kbuild
}

need_packages "the ZynqMP DMA driver" xz-utils
cached linux-6.12-zdma fetch_driver "$here/zdma.sh"
