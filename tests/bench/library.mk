# The standard library beside CUB, where there is nvcc, and beside Boost.Compute.

BENCHMARKS += $(BENCH_BUILD)/library

$(BENCH_BUILD)/library_boost.o: tests/bench/library_boost.cpp
	@mkdir -p $(@D)
	$(CXX) -O2 -std=c++17 -Wall -Wextra $(INCLUDE_FLAGS) -MMD -MP -c $< -o $@

$(BENCH_BUILD)/library: $(addprefix $(BENCH_BUILD)/,library.o library_boost.o \
    $(if $(NVCC),library_cub.o)) $(HARNESS)
	$(CXX) $(LDFLAGS) -o $@ $(filter %.o,$^) $(BENCH_LIBS) -lOpenCL $(if $(NVCC),$(CUDA_RUNTIME_LIBS))
