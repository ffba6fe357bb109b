# SPDX-License-Identifier: MIT
# The benchmark. The top Makefile includes this.

BENCH := $(O)/bin/dmaring-bench

$(BENCH): $(call objects_of,$(wildcard tools/bench/*.c)) $(ARCHIVES)
	$(call step,LD) $(LINK) $^ $(LDLIBS) -o $@

.PHONY: bench
bench: $(BENCH)
	@$(BENCH) $(O)/bench.json
	@echo "make bench-driver counts what the driver costs, on the emulated board"
