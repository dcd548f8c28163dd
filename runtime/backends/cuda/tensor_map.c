// Makes the descriptors that Hopper's TMA copies by.
#include "backends/cuda/nvidia.h"
#include "backends/cuda/objects.h"

struct CUtensorMap_st;

#include "backends/declare.inc"

#include "backends/cuda/tensor_map.def"

typedef struct {
#include "backends/members.inc"

#include "backends/cuda/tensor_map.def"
} TensorMapFunctions;

static TensorMapFunctions tensor_map_api;

void cuda_bind_tensor_maps(void *library) {
#define SYMBOL_TABLE TensorMapFunctions
    static const LoaderSymbol symbols[] = {
#include "backends/symbols.inc"

#include "backends/cuda/tensor_map.def"
    };
#undef SYMBOL_TABLE
    loader_bind(library, symbols, COUNT_OF(symbols), &tensor_map_api);
}

// The driver takes the last dimension first, and no stride for it.
static CUresult encode_tensor_map(const TensorMapRequest *request, void *map) {
    enum { BOX_BYTES = 128 };
    static const CUtensorMapDataType types[] = {[1] = CU_TENSOR_MAP_DATA_TYPE_UINT8,
                                                [2] = CU_TENSOR_MAP_DATA_TYPE_UINT16,
                                                [4] = CU_TENSOR_MAP_DATA_TYPE_UINT32,
                                                [8] = CU_TENSOR_MAP_DATA_TYPE_UINT64};
    cuuint64_t dims[MAX_RANK], strides[MAX_RANK];
    cuuint32_t box[MAX_RANK], steps[MAX_RANK];
    for (uint32_t i = 0, d = request->rank; d-- > 0; i++) {
        dims[i] = (cuuint64_t)request->view->dims[d];
        strides[i] = dims[i] > 1 ? (cuuint64_t)request->view->strides[d] : MEMORY_ALIGNMENT;
        box[i] = i == 0 ? BOX_BYTES / request->element_bytes : i == 1 ? request->rows : 1;
        steps[i] = 1;
    }
    return tensor_map_api.cuTensorMapEncodeTiled(
        map, types[request->element_bytes], request->rank, (void *)(uintptr_t)request->address,
        dims, strides + 1, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
        CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

bool cuda_make_tensor_map(BackendDevice *device, const TensorMapRequest *request, void *map) {
    if (!tensor_map_api.cuTensorMapEncodeTiled)
        return false;
    CUresult result;
    CUDA_QUICK_CALL_IN(((CudaDevice *)device)->context, result,
                       ((void)api, encode_tensor_map(request, map)));
    return result == CUDA_SUCCESS;
}
