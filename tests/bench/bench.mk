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

# Those that time a CUDA device are listed apart. Some need NVIDIA's driver even to start.
BENCHMARKS = $(addprefix $(BENCH_BUILD)/,kernels layouts reductions gallery cpu_overheads)
CUDA_BENCHMARKS = $(if $(NVCC),$(addprefix $(BENCH_BUILD)/,library matmul fft overheads))
BASELINES = $(addprefix $(BENCH_BUILD)/baselines_,opencl.o openmp.o $(if $(NVCC),cuda.o))

$(BENCH_BUILD)/%.o: PART_CFLAGS = -Wno-missing-field-initializers $(if $(NVCC),-isystem $(CUDA_ROOT)/include)
-include $(wildcard $(BENCH_BUILD)/*.d)

$(BENCH_BUILD)/%.o: tests/bench/%.cu
	@mkdir -p $(@D)
	$(NVCC) $(NVCC_FLAGS) $(INCLUDE_FLAGS) -I$(@D) -MMD -MP -c $< -o $@

# The peer on a CPU has the flags that its users would give it, and not the project's.
$(BENCH_BUILD)/%_openmp.o: tests/bench/%_openmp.c $(BENCH_BUILD)/openmp_names.inc
	gcc -O3 -march=native -fopenmp $(INCLUDE_FLAGS) -I$(@D) -MMD -MP -c $< -o $@

$(BENCH_BUILD)/baselines_cuda.o: $(BENCH_BUILD)/cuda_names.inc
$(BENCH_BUILD)/cuda_names.inc: $(addprefix tests/bench/,baselines.inc fields.inc groups.inc)
$(BENCH_BUILD)/openmp_names.inc: $(addprefix tests/bench/,baselines.inc fields.inc strips.inc)
$(BENCH_BUILD)/%_names.inc:
	@mkdir -p $(@D)
	sed -n 's/^KERNEL \([a-z0-9_]*\).*/ROW(\1),/p' $^ >$@

$(BENCH_BUILD)/kernels: $(addprefix $(BENCH_BUILD)/,workloads.o operands.o)
$(BENCH_BUILD)/kernels $(BENCH_BUILD)/gallery: $(BASELINES)
$(BENCH_BUILD)/kernels $(BENCH_BUILD)/gallery: PEER_LIBS = -lOpenCL -lffi -lgomp $(if $(NVCC),$(CUDA_RUNTIME_LIBS))
$(BENCH_BUILD)/reductions: $(addprefix $(BENCH_BUILD)/reductions_,openmp.o $(if $(NVCC),cuda.o))
$(BENCH_BUILD)/reductions: PEER_LIBS = -lgomp $(if $(NVCC),$(CUDA_RUNTIME_LIBS))
$(BENCH_BUILD)/cpu_overheads: $(BENCH_BUILD)/saxpy_openmp.o
$(BENCH_BUILD)/cpu_overheads: PEER_LIBS = -lgomp
$(BENCH_BUILD)/library: $(BENCH_BUILD)/library_cub.o
$(BENCH_BUILD)/library: PEER_LIBS = $(CUDA_RUNTIME_LIBS)
$(BENCH_BUILD)/matmul: $(BENCH_BUILD)/matmul_cublas.o
$(BENCH_BUILD)/matmul: PEER_LIBS = $(CUDA_LIBS) -lcublas
$(BENCH_BUILD)/fft: $(BENCH_BUILD)/fft_cufft.o
$(BENCH_BUILD)/fft: PEER_LIBS = $(CUDA_LIBS) -lcufft
$(BENCH_BUILD)/overheads: PEER_LIBS = $(CUDA_LIBS) -lcuda -lnvrtc

$(BENCHMARKS) $(CUDA_BENCHMARKS): %: %.o $(HARNESS)
	$(CC) $(LDFLAGS) -o $@ $(filter %.o,$^) $(BENCH_LIBS) $(PEER_LIBS)

.PHONY: bench bench-programs

bench-programs: $(BUILD)/ambi $(BENCHMARKS) $(CUDA_BENCHMARKS)

bench: export AMBI_BUILD = $(abspath $(BUILD))
bench: bench-programs
	@set -e; for program in $(BENCHMARKS); do $$program $(BENCH); done
	@set -e; if $(BUILD)/ambi devices --json | grep -q '"cuda:0"'; then \
	    for program in $(CUDA_BENCHMARKS); do $$program $(BENCH); done; fi
	@if $(PYTHON) -c 'import ambi, torch, triton; assert torch.cuda.is_available()' 2>/dev/null; \
	    then $(PYTHON) tests/bench/tiles.py $(BENCH) && \
	    $(PYTHON) tests/bench/library_torch.py $(BENCH); fi
	@$(PYTHON) tests/bench/cpu_library.py $(BENCH)
	@$(PYTHON) tests/bench/translation.py $(BUILD)/ambi $(BENCH)
	@$(PYTHON) tests/bench/editing.py $(BUILD)/ambi $(BENCH)
