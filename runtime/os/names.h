// What each system calls things, and where it keeps them.
#ifndef AMBI_OS_NAMES_H
#define AMBI_OS_NAMES_H

#ifdef _WIN32
// Any user can make a folder at the top of a drive, or beside one of the PATH's.
#define OS_HAS_UNIX_LAYOUT false
#define OS_LIST_SEPARATOR ";"
#define OS_PROGRAM_SUFFIX ".exe"
#define OS_TEMPORARY_FOLDERS "TMP or TEMP"
#define OS_LIBRARY_VARIABLE "PATH"
#define OS_TOOLKIT_LIBRARIES "bin|bin/x64"

#define OS_PYTHON_PROGRAMS "/Scripts/"
#define OS_PYTHON_LIBRARIES "/Lib/"
#define OS_PYTHON_MARK "Lib/site-packages"
#define OS_PYTHON_PACKAGES "Lib/site-packages"
#define OS_CONDA_LIBRARIES "Library/bin"

#define OS_CUDA_DRIVER "nvcuda.dll"
#define OS_CUDA_DRIVERS OS_CUDA_DRIVER
#define OS_NVRTC "nvrtc64_*.dll"
#define OS_NVRTC_STEM "nvrtc64_"
#define OS_NVRTC_FILES OS_NVRTC_STEM "???_0.dll"
#define OS_NVRTC_NAMES "nvrtc64_130_0.dll", "nvrtc64_120_0.dll", "nvrtc64_112_0.dll"
#define OS_NVRTC_MAJOR_UNIT 10 // 12.x is nvrtc64_120_0.dll
#define OS_NVRTC_COMPANION "nvrtc-builtins64_%d%d.dll"
#define OS_NVRTC_PLACES "PATH, CUDA_PATH"
#define OS_NVRTC_IN_WHEELS(above) above "nvidia/cu*/bin|" above "nvidia/cu*/bin/x86_64"
#define OS_OPENCL "OpenCL.dll"
#define OS_OPENCL_LOADERS OS_OPENCL
#define OS_OPENCL_DRIVERS "the registry"

// MinGW's gcc keeps vectors on a stack that it has aligned for none wider than 16 bytes, and would
// have the kernel need a DLL of its own.
#define OS_C_COMPILERS "gcc"
#define OS_C_FLAGS "-Wa,-muse-unaligned-vector-move", "-static-libgcc"
#define OS_C_ADVICE "the PATH has no gcc; install MinGW-w64's, from MSYS2 or conda-forge"
#define OS_KERNEL_LIBRARY "kernel.dll"
#else
#define OS_HAS_UNIX_LAYOUT true
#define OS_LIST_SEPARATOR ":"
#define OS_PROGRAM_SUFFIX ""
#define OS_TEMPORARY_FOLDERS "TMPDIR or /tmp"
#define OS_LIBRARY_VARIABLE "LD_LIBRARY_PATH"
#define OS_TOOLKIT_LIBRARIES "lib*"

#define OS_PYTHON_PROGRAMS "/bin/"
#define OS_PYTHON_LIBRARIES "/lib"
#define OS_PYTHON_MARK "pyvenv.cfg"
#define OS_PYTHON_PACKAGES "lib*/python3*/*-packages"
#define OS_CONDA_LIBRARIES "lib"

#define OS_CUDA_DRIVER "libcuda.so.1"
// A bare libcuda.so may be the toolkit's stub. Containers mount the driver in the second place.
#define OS_CUDA_DRIVERS OS_CUDA_DRIVER, "/usr/local/nvidia/lib64/libcuda.so.1"
#define OS_NVRTC "libnvrtc.so"
#define OS_NVRTC_STEM "libnvrtc.so."
#define OS_NVRTC_FILES OS_NVRTC_STEM "[1-9]*"
#define OS_NVRTC_NAMES "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"
#define OS_NVRTC_MAJOR_UNIT 1
#define OS_NVRTC_COMPANION "libnvrtc-builtins.so.%d.%d"
#define OS_NVRTC_PLACES "LD_LIBRARY_PATH, CUDA_HOME, /usr/local/cuda"
#define OS_NVRTC_IN_WHEELS(above) above "nvidia/cu*/lib"

#define OS_C_COMPILERS "cc", "gcc", "clang"
#define OS_KERNEL_LIBRARY "kernel.so"
#ifdef __APPLE__
#define OS_OPENCL "OpenCL.framework"
#define OS_OPENCL_LOADERS "/System/Library/Frameworks/OpenCL.framework/OpenCL"
#define OS_OPENCL_DRIVERS "OpenCL.framework"
#define OS_C_FLAGS "-fPIC"
#define OS_C_ADVICE "the PATH has no cc; run `xcode-select --install`"
#else
#define OS_OPENCL "libOpenCL.so.1"
#define OS_OPENCL_LOADERS OS_OPENCL, "libOpenCL.so"
#define OS_OPENCL_DRIVERS "/etc/OpenCL/vendors or OCL_ICD_VENDORS"
#define OS_C_FLAGS "-fPIC", "-Wl,-Bsymbolic"
#define OS_C_ADVICE                                                                                \
    "the PATH has no cc, gcc or clang; install one (gcc and libc6-dev on Debian and Ubuntu), or "  \
    "`pip install 'ambi[cpu]'`"
#endif
#endif

#endif
