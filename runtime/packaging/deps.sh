#!/bin/sh
# Installs whatever the build and the tests need and this machine lacks.
set -eu
# shellcheck source=runtime/packaging/system-packages.sh
. "$(dirname "$0")/system-packages.sh"
find_python="$(dirname "$0")/find-python.sh"

# want_python MODULE PROJECT. The system's package would be hidden from a Python of the user's own.
want_python() {
    "$python" -c "import $1" 2>/dev/null && return
    case $(command -v "$python") in
    /usr/bin/* | /bin/*) want "python3-$2" false ;;
    *) "$python" -m pip install --quiet "$2" || echo "Going on without $2." >&2 ;;
    esac
}

want 'gcc libc6-dev' has_header stdio.h
want binutils command -v objcopy
want pkg-config command -v pkg-config
if [ ! -d grammar/generated ]; then
    want bison command -v bison
    want re2c command -v re2c
fi
want libjansson-dev pkg-config --exists jansson
want libpng-dev pkg-config --exists libpng
want libcmocka-dev pkg-config --exists cmocka
want libmpfr-dev pkg-config --exists mpfr
want 'python3-pytest python3-numpy' sh "$find_python"
install_wanted

# Ambi runs without these, and the tests that need them are skipped.
want ocl-icd-opencl-dev has_header CL/cl.h
want g++ command -v g++
want libffi-dev pkg-config --exists libffi
want clang command -v clang
python=$(sh "$find_python")
want_python xdist pytest-xdist
want_python mpmath mpmath
want_python scipy scipy
install_wanted || echo "Going on without them." >&2
