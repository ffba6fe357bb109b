# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Shared by the set-up scripts: where downloads are kept, and how packages are installed.

# Other people's software (QEMU, kernels, Python tools) is shared by all checkouts.
DMARING_CACHE=${DMARING_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/dmaring}
export DMARING_CACHE

say() {
	echo "dmaring: $*" >&2
}

die() {
	say "$@"
	exit 1
}

# need_packages PURPOSE PACKAGE...: installs the Debian packages that are missing, saying so first.
need_packages() {
	local purpose=$1 package missing=() sudo=()

	shift
	if ! command -v dpkg-query >/dev/null; then
		say "not a Debian system: $purpose needs the equivalents of: $*"
		return
	fi
	for package; do
		dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
			missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0

	say "installing for $purpose: ${missing[*]}"
	if [ "$(id -u)" != 0 ]; then
		command -v sudo >/dev/null || die "run as root: apt-get install ${missing[*]}"
		sudo=(sudo)
	fi
	"${sudo[@]}" apt-get -qq update >&2 || say "apt-get update failed; trying the lists at hand"
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 \
		install --no-install-recommends "${missing[@]}" >/dev/null ||
		die "could not install ${missing[*]}"
}
