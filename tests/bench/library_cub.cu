// The library's jobs done by CUB, in its fastest forms: with 32-bit lengths and counters, scratch
// memory that is already there, and sorts that may overwrite their input. It has no search, so that
// is Thrust's. Its variance is the textbook's, from the sums of the elements and of their squares.
#include "library.h"

#include <cub/cub.cuh>
#include <thrust/binary_search.h>
#include <thrust/execution_policy.h>

template <typename T> static T *address(ambi_buffer *buffer) {
    return static_cast<T *>(buffer ? bench_native_memory(buffer) : nullptr);
}

static void check(cudaError_t status) {
    if (status != cudaSuccess)
        bench_fail("CUB: %s", cudaGetErrorString(status));
}

static cudaStream_t stream_of(const Job *job) {
    return static_cast<cudaStream_t>(bench_native_stream(job->device));
}

struct IsOdd {
    __device__ bool operator()(uint32_t value) const {
        return value & 1;
    }
};

struct AddPairs {
    __device__ float2 operator()(float2 a, float2 b) const {
        return {a.x + b.x, a.y + b.y};
    }
};

struct WithSquare {
    __device__ float2 operator()(float value) const {
        return {value, value * value};
    }
};

static void search(const Job *job) {
    const uint32_t *table = address<uint32_t>(job->table), *x = address<uint32_t>(job->x);
    thrust::lower_bound(thrust::cuda::par_nosync.on(stream_of(job)), table, table + job->columns, x,
                        x + job->count, address<int64_t>(job->y));
}

static void read_variance(Job *job) {
    float2 sums;
    check(cudaMemcpyAsync(&sums, address<float2>(job->spare), sizeof sums, cudaMemcpyDeviceToHost,
                          stream_of(job)));
    wait_for_cub(job);
    const float mean = sums.x / float(job->count);
    job->variance = sums.y / float(job->count) - mean * mean;
}

template <typename T> static cudaError_t sort(Job *job, void *scratch, size_t &size) {
    cub::DoubleBuffer<T> keys(address<T>(job->y), address<T>(job->spare));
    cub::DoubleBuffer<uint32_t> values(address<uint32_t>(job->values),
                                       address<uint32_t>(job->spare_values));
    const int count = int(job->count), bits = 8 * sizeof(T);
    if constexpr (sizeof(T) == 4)
        if (job->work == WORK_SORT_PAIRS)
            return cub::DeviceRadixSort::SortPairs(scratch, size, keys, values, count, 0, bits,
                                                   stream_of(job));
    return cub::DeviceRadixSort::SortKeys(scratch, size, keys, count, 0, bits, stream_of(job));
}

template <typename T> static cudaError_t histogram(Job *job, void *scratch, size_t &size, int hi) {
    return cub::DeviceHistogram::HistogramEven(scratch, size, address<T>(job->x),
                                               address<uint32_t>(job->y), BINS + 1, 0, hi,
                                               int(job->count), stream_of(job));
}

static cudaError_t queue(Job *job, void *scratch, size_t &size) {
    const int count = int(job->count);
    uint32_t *x = address<uint32_t>(job->x), *y = address<uint32_t>(job->y);
    switch (job->work) {
    case WORK_SUM:
        return cub::DeviceReduce::Sum(scratch, size, address<float>(job->x), address<float>(job->y),
                                      count, stream_of(job));
    case WORK_SCAN:
        return cub::DeviceScan::InclusiveSum(scratch, size, x, y, count, stream_of(job));
    case WORK_COMPACT:
        return cub::DeviceSelect::If(scratch, size, x, y, address<int64_t>(job->spare), count,
                                     IsOdd(), stream_of(job));
    case WORK_HISTOGRAM:
        return job->type == AMBI_U8 ? histogram<uint8_t>(job, scratch, size, BINS)
                                    : histogram<int32_t>(job, scratch, size, HISTOGRAM_LIMIT);
    case WORK_COMPLEX_SUM:
        return cub::DeviceReduce::Reduce(scratch, size, address<float2>(job->x),
                                         address<float2>(job->y), count / 2, AddPairs(), float2{},
                                         stream_of(job));
    case WORK_VARIANCE:
        return cub::DeviceReduce::TransformReduce(scratch, size, address<float>(job->x),
                                                  address<float2>(job->spare), count, AddPairs(),
                                                  WithSquare(), float2{}, stream_of(job));
    case WORK_SEGMENTED_SUM:
        return cub::DeviceSegmentedReduce::Sum(scratch, size, x, y, job->segments,
                                               address<int>(job->table),
                                               address<int>(job->table) + 1, stream_of(job));
    case WORK_SEGMENTED_SCAN:
        return cub::DeviceScan::InclusiveSumByKey(scratch, size, address<uint32_t>(job->keys), x, y,
                                                  count, cuda::std::equal_to<>(), stream_of(job));
    default:
        return job->type == AMBI_U64 ? sort<uint64_t>(job, scratch, size)
                                     : sort<uint32_t>(job, scratch, size);
    }
}

void wait_for_cub(void *job) {
    check(cudaStreamSynchronize(stream_of(static_cast<Job *>(job))));
}

void run_with_cub(void *context) {
    Job *job = static_cast<Job *>(context);
    if (job->work == WORK_SEARCH)
        return search(job);
    size_t size = job->scratch ? ambi_buffer_size(job->scratch) : 0;
    if (!job->scratch) {
        check(queue(job, nullptr, size));
        job->scratch = bench_buffer(job->device, size);
    }
    check(queue(job, address<void>(job->scratch), size));
    // Ambi's `variance` and `compact` return their results to the host.
    if (job->work == WORK_VARIANCE)
        read_variance(job);
    if (job->work == WORK_COMPACT)
        check(cudaMemcpyAsync(&job->kept, address<int64_t>(job->spare), sizeof job->kept,
                              cudaMemcpyDeviceToHost, stream_of(job)));
}
