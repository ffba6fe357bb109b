# SPDX-License-Identifier: MIT
# The filter's tests for instruction sets that this machine may lack.

ISA_TESTS := cpu property bank resampler channelizer beams
.PHONY: isa-programs isa-armhf isa-arm64

# An object on the command line takes the place of the archive's.
$(O)/wide/%: $(O)/obj/tests/lib/unit/%.o $(O)/obj/tests/lib/unit/isa/wide.o $(ARCHIVES)
	$(call step,LD) $(LINK) $^ $(LDLIBS) -lcmocka -o $@

$(O)/obj/tests/lib/unit/isa/wide.o: private WARNINGS += -Wno-psabi
$(O)/obj/tests/lib/unit/isa/wide.o: private CFLAGS += -O1 -g1

test-programs: $(ISA_TESTS:%=$(O)/wide/%)

isa-programs: $(ISA_TESTS:%=$(O)/unit/%)

# The board's programs are built in build/armhf too, and two makes must not share a folder.
isa-armhf: board
isa-armhf isa-arm64: isa-%:
	+@$(MAKE) --no-print-directory cross-$* CROSS_GOALS='all examples isa-programs'

slow-builds: isa-armhf isa-arm64
