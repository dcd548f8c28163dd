/**
 * Compiles Ambi kernels and runs them on CUDA, HIP and OpenCL devices.
 * Start at {@link ambi.Device}.
 */
module ambi {
    exports ambi;
}
