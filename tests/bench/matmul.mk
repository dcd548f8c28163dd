# Matrix products, beside cuBLAS or CLBlast where those are installed.

CUBLAS_HEADER = $(if $(NVCC),$(wildcard $(CUDA_ROOT)/include/cublas_v2.h))
BENCHMARKS += $(BENCH_BUILD)/matmul

$(BENCH_BUILD)/matmul: $(addprefix $(BENCH_BUILD)/,matmul.o matmul_clblast.o \
    $(if $(CUBLAS_HEADER),matmul_cublas.o)) $(HARNESS)
	$(CC) $(LDFLAGS) -o $@ $(filter %.o,$^) $(BENCH_LIBS) $(SYSTEM_LIBS) \
	    $(if $(CUBLAS_HEADER),$(CUDA_LIBS) -lcublas)
