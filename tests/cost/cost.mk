# SPDX-License-Identifier: MIT
# What reading a ring costs, counted on the emulated board.

BOARD_CLIENTS += $(BOARD)/bin/ring-cost

$(BOARD)/bin/ring-cost: $(wildcard tests/cost/*.[ch]) $(BOARD_LIBRARY)
	@$(board_client)

.PHONY: bench-driver
bench-driver: board
	@PYTHONPATH=tests/board:tests/guest python3 -B tests/cost/ring_cost.py build/bench-driver.json
