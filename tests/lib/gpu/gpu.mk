# SPDX-License-Identifier: MIT
# The fake libcuda, and the programs that run on it. The top Makefile includes this.

# One serves every build: the sanitizers watch dmaring, not it.
FAKE_CUDA := build/fake-cuda/libcuda.so.1
FAKE_CUDA_FLAGS := -O2 -g1 -fPIC -pthread -D_GNU_SOURCE -Ilib -Ikernels -Wall -Wextra \
	$(if $(WERROR),-Werror)

build/fake-cuda/kernels.o: tests/lib/gpu/fake-cuda/kernels.cc $(wildcard kernels/cuda/*.*)
	$(call step,CXX) $(CXX) -std=c++17 $(FAKE_CUDA_FLAGS) -fno-exceptions -fno-strict-aliasing \
		-fcf-protection=none -Wno-unknown-pragmas -c $< -o $@

$(FAKE_CUDA): $(wildcard tests/lib/gpu/fake-cuda/*.[ch]) lib/dsp/gpu/cuda.h \
		build/fake-cuda/kernels.o
	$(call step,LD) $(CC) -std=c11 $(FAKE_CUDA_FLAGS) -shared -Wl,-soname,$(@F) \
		$(filter %.c %.o,$^) -lfftw3f -lm -ldl -o $@
	$(Q)mkdir -p $(@D)/more && ln -sf ../$(@F) $(@D)/more/libcufft.so.12 && \
		ln -sf ../$(@F) $(@D)/more/libnvidia-ml.so.1

NO_FATBIN := $(O)/obj/tests/lib/gpu/no-fatbin.o
FIXTURE := $(O)/obj/tests/lib/gpu/fixture.o

.PHONY: card-programs fake-cuda-programs
card-programs: $(addprefix $(O)/gpu/,banks card conformance shared plug-in.so)
test-programs: card-programs
fake-cuda-programs: $(FAKE_CUDA) \
	$(addprefix $(O)/on-fake-cuda/,banks conformance faults limits moves shared plug-in.so)
sanitized-build threads-build: $(FAKE_CUDA)
sanitized-programs: fake-cuda-programs $(O)/on-fake-cuda/dmaring \
	$(addprefix $(O)/on-fake-cuda/unit/,beams cascade channelizer resampler resampler-edges)

$(O)/gpu/%: $(O)/obj/tests/lib/gpu/%.o $(FIXTURE) $(ARCHIVES)
	$(call step,LD) $(LINK) $^ $(LDLIBS) -lcmocka -o $@

$(O)/on-fake-cuda/%: $(O)/obj/tests/lib/gpu/%.o $(FIXTURE) $(NO_FATBIN) $(ARCHIVES)
	$(call step,LD) $(LINK) $^ $(LDLIBS) -lcmocka -o $@

# The unit tests of stages, whose kernels are then tested on a machine with no GPU too.
$(O)/on-fake-cuda/unit/%: $(O)/obj/tests/lib/unit/%.o $(NO_FATBIN) $(ARCHIVES)
	$(call step,LD) $(LINK) $^ $(LDLIBS) -lcmocka -o $@

$(O)/on-fake-cuda/plug-in.so: $(NO_FATBIN)
$(O)/gpu/plug-in.so $(O)/on-fake-cuda/plug-in.so: $(O)/obj/tests/lib/gpu/plug-in.o $(ARCHIVES)
	$(call step,LD) $(LINK) -shared -Wl,-Bsymbolic $(filter %.o,$^) $(ARCHIVES) $(LDLIBS) -o $@

$(O)/on-fake-cuda/dmaring: $(call objects_of,$(COMMAND_SOURCES)) $(NO_FATBIN) $(ARCHIVES)
	$(call step,LD) $(LINK) $^ $(LDLIBS) $(COMMAND_LIBS) -o $@
