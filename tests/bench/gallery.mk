# The examples that draw.

BENCHMARKS += $(BENCH_BUILD)/gallery

$(BENCH_BUILD)/gallery: $(addprefix $(BENCH_BUILD)/,gallery.o baselines_opencl.o \
    $(if $(NVCC),baselines_cuda.o)) $(HARNESS)
	$(CC) $(LDFLAGS) -o $@ $(filter %.o,$^) $(BENCH_LIBS) -lOpenCL $(if $(NVCC),$(CUDA_RUNTIME_LIBS))
