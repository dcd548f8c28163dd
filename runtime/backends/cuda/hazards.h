// Mends a mistake in the timing that NVIDIA's assembler gives a cubin's instructions.
#ifndef AMBI_BACKENDS_CUDA_HAZARDS_H
#define AMBI_BACKENDS_CUDA_HAZARDS_H

#include <stddef.h>

// For a cubin of sm_70 or later that NVRTC has just made. It only adds waiting.
void cubin_mend_hazards(char *cubin, size_t size);

#endif
