# Matrix products, beside cuBLAS where there is nvcc, and beside CLBlast where it is installed.

BENCHMARKS += $(BENCH_BUILD)/matmul

$(BENCH_BUILD)/matmul: $(addprefix $(BENCH_BUILD)/,matmul.o matmul_clblast.o \
    $(if $(NVCC),matmul_cublas.o)) $(HARNESS)
	$(CC) $(LDFLAGS) -o $@ $(filter %.o,$^) $(BENCH_LIBS) $(SYSTEM_LIBS) \
	    $(if $(NVCC),$(CUDA_LIBS) -lcublas)
