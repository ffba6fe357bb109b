# SPDX-License-Identifier: MIT
# The hostile programs, the debug kernel, and the driver with bugs planted for its checkers.

HOSTILE_SOURCES := $(wildcard tests/hostile/*.c)
PLANTED := $(BOARD)/planted

MATRIX_TARGETS += board-linux-debug board-planted

.PHONY: board-linux-debug board-planted lint-hostile

$(BOARD)/bin/hostile-%: tests/hostile/%.c tests/hostile/hostile.h $(BOARD_HEADERS) | board-kernel
	@mkdir -p $(@D) && $(BOARD_CROSS)gcc $(BOARD_CFLAGS) -o $@ $<

board-parts: $(patsubst tests/hostile/%.c,$(BOARD)/bin/hostile-%,$(HOSTILE_SOURCES))

board-linux-debug: board-kernel
	+@$(call board_kernel,debug,tests/board/setup/debug-kernel.sh,$(BOARD_KBUILD))

board-planted: board-linux-debug
	@python3 -B tests/hostile/plant.py driver $(PLANTED)/source
	+@$(call kbuild,$(KERNELS)/debug/linux/build,$(PLANTED)/source,$(PLANTED)/driver,$(BOARD_KBUILD))

lint-hostile: board-kernel
	@clang-tidy --quiet $(HOSTILE_SOURCES) -- --target=arm-linux-gnueabihf $(BOARD_CFLAGS) \
		-fno-caret-diagnostics

lint-kernel: lint-hostile
