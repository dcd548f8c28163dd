/**
 * Compiles Ambi kernels and runs them on CUDA, HIP, OpenCL and CPUs.
 * Start at {@link ambi.Device}.
 */
module ambi {
    exports ambi;
}
