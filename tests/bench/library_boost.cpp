// The library's sum, scan and sort done by Boost.Compute.
#include "library.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <boost/compute/algorithm/inclusive_scan.hpp>
#include <boost/compute/algorithm/reduce.hpp>
#include <boost/compute/algorithm/sort.hpp>

namespace compute = boost::compute;

// An iterator does not keep its buffer alive, but the job does.
template <typename T> static compute::buffer_iterator<T> begin(ambi_buffer *buffer) {
    const compute::buffer memory(static_cast<cl_mem>(bench_native_memory(buffer)));
    return compute::make_buffer_iterator<T>(memory);
}

void run_with_boost(void *context) {
    const Job *job = static_cast<Job *>(context);
    compute::command_queue queue(static_cast<cl_command_queue>(bench_native_stream(job->device)));
    if (job->work == WORK_SUM)
        compute::reduce(begin<float>(job->x), begin<float>(job->x) + job->count,
                        begin<float>(job->y), queue);
    else if (job->work == WORK_SCAN)
        compute::inclusive_scan(begin<cl_uint>(job->x), begin<cl_uint>(job->x) + job->count,
                                begin<cl_uint>(job->y), queue);
    else
        compute::sort(begin<cl_uint>(job->y), begin<cl_uint>(job->y) + job->count, queue);
}
