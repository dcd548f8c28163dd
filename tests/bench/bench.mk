# The benchmarks. `make bench BENCH=saxpy` runs those whose names hold that word.

BENCH_BUILD = $(BUILD)/tests/bench
NVCC ?= $(shell command -v nvcc)
CUDA_ROOT = $(dir $(NVCC))..
NVCC_FLAGS ?= -O3 -std=c++17 -arch=$(BENCH_ARCH)
BENCH_ARCH ?= native
BENCH_LIBS = -L$(BUILD) -lambi -Wl,-rpath,'$$ORIGIN/../..' -lm -pthread
CUDA_LIBS = -L$(CUDA_ROOT)/lib64 -L$(CUDA_ROOT)/lib64/stubs -Wl,-rpath,$(CUDA_ROOT)/lib64
CUDA_RUNTIME_LIBS = $(CUDA_LIBS) -lcudart_static -lstdc++ -lrt $(SYSTEM_LIBS)
HARNESS = $(BENCH_BUILD)/harness.o $(BUILD)/libambi.so

# Programs that need NVIDIA's driver even to start are listed apart.
BENCHMARKS = $(BENCH_BUILD)/kernels
DRIVER_BENCHMARKS = $(BENCH_BUILD)/overheads

$(BENCH_BUILD)/%.o: PART_CFLAGS = -Wno-missing-field-initializers $(if $(NVCC),-isystem $(CUDA_ROOT)/include)
-include $(wildcard $(BENCH_BUILD)/*.d)

$(BENCH_BUILD)/%.o: tests/bench/%.cu
	@mkdir -p $(@D)
	$(NVCC) $(NVCC_FLAGS) $(INCLUDE_FLAGS) -I$(@D) -MMD -MP -c $< -o $@

$(BENCH_BUILD)/baselines_cuda.o: $(BENCH_BUILD)/baseline_names.inc
$(BENCH_BUILD)/baseline_names.inc: tests/bench/baselines.inc tests/bench/fields.inc
	@mkdir -p $(@D)
	sed -n 's/^KERNEL \([a-z0-9_]*\).*/ROW(\1),/p' $^ >$@

$(BENCH_BUILD)/kernels: $(addprefix $(BENCH_BUILD)/,kernels.o workloads.o operands.o \
    baselines_opencl.o $(if $(NVCC),baselines_cuda.o)) $(HARNESS)
	$(CC) $(LDFLAGS) -o $@ $(filter %.o,$^) $(BENCH_LIBS) -lOpenCL $(if $(NVCC),$(CUDA_RUNTIME_LIBS))

$(BENCH_BUILD)/overheads: $(BENCH_BUILD)/overheads.o $(HARNESS)
	$(CC) $(LDFLAGS) -o $@ $< $(BENCH_BUILD)/harness.o $(BENCH_LIBS) $(CUDA_LIBS) -lcuda -lnvrtc

-include $(filter-out tests/bench/bench.mk,$(wildcard tests/bench/*.mk))

.PHONY: bench bench-programs

bench-programs: $(BUILD)/ambi $(BENCHMARKS) $(if $(NVCC),$(DRIVER_BENCHMARKS))

bench: bench-programs
	@set -e; for program in $(BENCHMARKS); do $$program $(BENCH); done
	@set -e; if [ -n '$(NVCC)' ] && $(BUILD)/ambi devices --json | grep -q '"cuda:0"'; then \
	    for program in $(DRIVER_BENCHMARKS); do $$program $(BENCH); done; fi
	@$(PYTHON) tests/bench/translation.py $(BUILD)/ambi $(BENCH)
	@$(PYTHON) tests/bench/editing.py $(BUILD)/ambi $(BENCH)
