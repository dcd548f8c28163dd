# Matrix products, beside cuBLAS where there is nvcc, and beside CLBlast where it is installed.

BENCHMARKS += $(BENCH_BUILD)/matmul

$(BENCH_BUILD)/matmul.o: CPPFLAGS += $(if $(NVCC),-DHAS_CUBLAS)

$(BENCH_BUILD)/matmul: $(BENCH_BUILD)/matmul.o $(HARNESS)
	$(CC) $(LDFLAGS) -o $@ $< $(BENCH_BUILD)/harness.o $(BENCH_LIBS) $(SYSTEM_LIBS) \
	    $(if $(NVCC),$(CUDA_LIBS) -lcublas)
