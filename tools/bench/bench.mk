# SPDX-License-Identifier: MIT
# The benchmark. The top Makefile includes this.

# Arguments for the benchmark, such as RACES="--quick cpu host". RACES=--help lists the options.
RACES ?=

HAS_GNURADIO := $(if $(CROSS_COMPILE),,$(shell $(PKG_CONFIG) --exists gnuradio-filter 2>/dev/null && \
	command -v $(CXX)))
# $(call peer,NAME,HEADER): the peer's library, if that header is installed.
peer = $(if $(CROSS_COMPILE),,$(shell $(CC) -M -include $(2) -x c /dev/null >/dev/null 2>&1 && \
	echo $(O)/bench/$(1).so))
BENCH := $(COMMAND) $(O)/bench/runners.so $(if $(HAS_GNURADIO),$(O)/bench/gnuradio.so) \
	$(call peer,liquid,liquid/liquid.h) $(call peer,soxr,soxr.h) \
	$(if $(NVCC),$(O)/bench/cufft-peer.ptx)

$(O)/bench/runners.so: $(call objects_of,$(wildcard tools/bench/*.c)) $(ARCHIVES)
	$(call step,LD) $(LINK) -shared -Wl,--no-undefined,-Bsymbolic $^ $(LDLIBS) -o $@

$(O)/bench/gnuradio.so: tools/bench/peers/gnuradio.cc
	$(call step,CXX) $(CXX) -std=c++17 -O2 -fPIC -shared $< -Wl,--as-needed \
		$(shell $(PKG_CONFIG) --cflags --libs gnuradio-filter gnuradio-runtime) -o $@

$(O)/bench/liquid.so $(O)/bench/soxr.so: $(O)/bench/%.so: tools/bench/peers/%.c
	$(call step,CC) $(CC) -std=c11 $(WARNINGS) -O2 -fPIC -shared $< -l$* -o $@

$(O)/bench/%.ptx: kernels/cuda/bench/%.cu $(O)/settings
	$(call step,NVCC) $(NVCC) -ptx -Wno-deprecated-gpu-targets $(NVCCFLAGS) $< -o $@

# cuFFTDx is a download, and is slow to compile, so no test builds it. It is built for one
# architecture, by default the first GPU's. If it cannot be, the benchmark goes on without it.
CUFFTDX_ARCH ?= $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | \
	sed -n '1s/^\([0-9]*\)\.\([0-9]\)$$/\1\2/p')

$(O)/bench/cufftdx-peer-%.cubin: kernels/cuda/bench/cufftdx-peer.cu
	-$(call step,NVCC) headers=$$(tools/setup/mathdx.sh) && $(NVCC) -cubin -std=c++17 \
		-arch=sm_$* -DARCH=$*0 -I"$$headers" $(NVCCFLAGS) $< -o $@

# The tests' Python has MNE but no CuPy. So the system's comes first, if it has CuPy or we are offline.
bench_python = $(if $(filter file,$(origin PYTHON)),$$($(if $(OFFLINE),true,python3 -c \
	'import cupy; import scipy' 2>/dev/null) && echo python3 || tools/setup/python.sh),$(PYTHON))
bench_module = PYTHONPATH=tools$${PYTHONPATH:+:$$PYTHONPATH} "$(bench_python)" -B -u -m

.PHONY: bench bench-programs bench-docs
bench-programs: $(BENCH) $(if $(and $(NVCC),$(call goals,bench-programs)), \
	$(CUFFTDX_ARCH:%=$(O)/bench/cufftdx-peer-%.cubin))

# A second make finds the peers that `deps` has just installed.
JOBS += $(call goals,bench)
bench: deps
	+@$(MAKE) --no-print-directory bench-programs
	@set -f; $(bench_module) bench --build $(O) $(RACES)
	@echo "make bench-driver counts what the driver costs, on the emulated board"

# Puts results in docs/performance.md. Of several files, the last that ran a race counts.
RESULTS ?= $(O)/bench.json
bench-docs:
	@$(bench_module) bench.report docs/performance.md $(RESULTS)

# Arguments for the soak test, such as SOAK="--samples 1e10 --folder /dev/shm".
SOAK ?=
.PHONY: bench-soak
bench-soak: $(COMMAND)
	@$(bench_module) bench.soak --build $(O) $(SOAK)
