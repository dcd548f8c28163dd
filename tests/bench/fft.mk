# The benchmark of Fourier transforms, with whichever of its peers are installed.

CLFFT_LIBS := $(call package,--libs clFFT)
CUFFT_HEADER = $(if $(NVCC),$(wildcard $(CUDA_ROOT)/include/cufft.h))
FFT_OBJECTS = fft.o $(if $(CUFFT_HEADER),fft_cufft.o) $(if $(CLFFT_LIBS),fft_clfft.o)
BENCHMARKS += $(BENCH_BUILD)/fft

$(BENCH_BUILD)/fft: $(addprefix $(BENCH_BUILD)/,$(FFT_OBJECTS)) $(HARNESS)
	$(CC) $(LDFLAGS) -o $@ $(filter %.o,$^) $(BENCH_LIBS) $(CLFFT_LIBS) \
	    $(if $(CUFFT_HEADER),$(CUDA_LIBS) -lcufft)
