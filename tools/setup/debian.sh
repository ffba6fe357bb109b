# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Fetching Debian packages of any architecture into the cache, leaving the host's apt as it is.
# Source common.sh first.

# cached NAME BUILDER INPUT...: prints the cache directory for these input files, after running
# "BUILDER DIRECTORY" if it is not there yet. An interrupted build is done again; a concurrent one
# is waited for. Call it as a plain command or assignment: a condition would turn errexit off.
cached() {
	local name=$1 builder=$2 dir

	shift 2
	dir=$DMARING_CACHE/$name-$(cat "$@" | sha256sum | cut -c1-12)
	if [ ! -e "$dir/.complete" ]; then
		mkdir -p "$DMARING_CACHE"
		(
			set -e
			if ! flock -n 9; then
				say "waiting for another run that is preparing $name"
				flock 9
			fi
			[ ! -e "$dir/.complete" ] || exit 0
			rm -rf "$dir"
			mkdir "$dir"
			"$builder" "$dir" >&2 9>&-
			touch "$dir/.complete"
		) 9>"$DMARING_CACHE/$name.lock"
		[ -e "$dir/.complete" ] || die "could not prepare $name"
	fi
	echo "$dir"
}

# private_apt_init DIRECTORY ARCH deb|deb-src: an apt state with nothing installed, which uses the
# host's Debian mirrors. The functions below act on it; remove DIRECTORY when done.
private_apt_init() {
	local state=$1 arch=$2 type=$3 codename
	local keyring=/usr/share/keyrings/debian-archive-keyring.gpg

	command -v apt-get >/dev/null || die "this step downloads Debian packages: run it on Debian 12"
	codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
	mkdir -p "$state/lists/partial" "$state/archives/partial" "$state/none"
	: >"$state/status"
	# shellcheck disable=SC2016 # apt expands these
	apt-get indextargets --no-release-info --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' |
		{ grep -E " $codename(-updates|-security)? main\$" || true; } | sort -u |
		sed "s|^|$type [signed-by=$keyring] |" >"$state/sources.list"
	[ -s "$state/sources.list" ] || die "apt has no source for Debian $codename main: add one"

	private_apt_options=(
		-o "APT::Architecture=$arch" -o "APT::Architectures=$arch"
		-o "Dir::State::Lists=$state/lists" -o "Dir::State::Status=$state/status"
		-o "Dir::State::Extended_States=$state/extended_states"
		-o "Dir::Cache=$state" -o "Dir::Cache::Archives=$state/archives"
		-o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/none"
		-o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=1
		-o Acquire::Languages=none -o Acquire::Retries=3
	)
	private_apt_state=$state
	private_apt update || say "some package lists could not be fetched; trying the rest"
}

private_apt() {
	apt-get -qq "${private_apt_options[@]}" "$@"
}

# dependency_of PACKAGE PREFIX: the dependency whose name starts so. This is how a metapackage
# leads to a revision that the mirror has today.
dependency_of() {
	apt-cache "${private_apt_options[@]}" depends "$1" |
		sed -n "s/^ *Depends: \($2.*\)/\1/p" | grep -m1 . || die "$1 does not lead to $2*"
}

# unpack_packages ROOT PACKAGE...: these packages alone.
unpack_packages() {
	local root=$1

	shift
	(cd "$private_apt_state/archives" && private_apt download "$@")
	unpack_downloads "$root"
}

# unpack_with_dependencies ROOT PACKAGE...
unpack_with_dependencies() {
	local root=$1

	shift
	private_apt install --download-only --no-install-recommends "$@"
	unpack_downloads "$root"
}

unpack_downloads() {
	local package

	mkdir -p "$1"
	for package in "$private_apt_state"/archives/*.deb; do
		dpkg-deb -x "$package" "$1"
		rm "$package"
	done
}
