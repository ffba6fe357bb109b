#!/bin/bash
# SPDX-License-Identifier: MIT
# Prints the path of a Python that has the packages of requirements.txt, making one if need be.
set -euo pipefail
here=$(dirname "$0")
# shellcheck source=tools/setup/common.sh
. "$here/common.sh"

venv=$DMARING_CACHE/python-$(sha256sum <"$here/requirements.txt" | cut -c1-12)
mkdir -p "$DMARING_CACHE"
exec 9>"$venv.lock"
flock 9
if [ ! -e "$venv/complete" ] || [ ! -x "$venv/bin/python" ]; then
	need_packages "the tests' Python" python3 python3-venv ca-certificates
	say "installing pytest, SciPy, MNE and the Python linters in $venv (about a minute)"
	python3 -m venv --clear "$venv"
	"$venv/bin/python" -m pip install --quiet -r "$here/requirements.txt" >&2
	touch "$venv/complete"
fi
echo "$venv/bin/python"
