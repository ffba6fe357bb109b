# SPDX-License-Identifier: MIT
# The KUnit module. Debian's kernels have no KUnit, so it is built for the debug kernel.

MATRIX_TARGETS += board-kunit

.PHONY: board-kunit lint-kunit

board-kunit: board-linux-debug
	+@$(call kernel_modules,debug,tests/kunit,$(BOARD_KBUILD) DRIVER=$(CURDIR)/driver)

lint-kunit: board-kernel
	@$(BOARD)/kernel/source/scripts/checkpatch.pl --strict --no-tree --quiet --show-types \
		--ignore PARENTHESIS_ALIGNMENT,OPEN_ENDED_LINE --file tests/kunit/*.[ch]

lint-kernel: lint-kunit
