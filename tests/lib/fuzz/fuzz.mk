# SPDX-License-Identifier: MIT
# A libFuzzer target for each parser, built with clang under ASan and UBSan in build/fuzz.

FUZZ_SOURCES := $(wildcard tests/lib/fuzz/*.c)
FUZZERS := $(patsubst tests/lib/fuzz/%.c,$(O)/%,$(FUZZ_SOURCES))

.PHONY: fuzzers fuzz-programs

fuzzers: deps
	@$(if $(OFFLINE),:,tools/setup/packages.sh fuzz)
	+@$(submake) O=build/fuzz CC=clang NVCC= WERROR= SANITIZE=address,undefined,fuzzer-no-link \
		fuzz-programs

fuzz-programs: $(FUZZERS)

# The filter's engines parse nothing, and are the slowest part to build.
$(O)/lib/libparsers.a: $(call objects_of,$(call files_in,lib/core lib/io lib/dsp/taps lib/dsp/cascade,*.c) \
	lib/dsp/fftw.c tools/cli/options/numbers.c tools/cli/options/options.c)

$(O)/obj/tests/lib/fuzz/%.o: INCLUDES := $(PRIVATE_INCLUDES) -Itools/cli

$(FUZZERS): $(O)/%: $(O)/obj/tests/lib/fuzz/%.o $(O)/lib/libparsers.a
	$(call step,LD) $(LINK) -fsanitize=fuzzer $^ $(LDLIBS) -o $@

slow-builds: fuzzers
