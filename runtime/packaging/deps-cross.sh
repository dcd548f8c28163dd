#!/bin/sh
# deps-cross.sh FOLDER: installs what builds Ambi for other systems, and what runs it there.
set -eu
# shellcheck source=runtime/packaging/system-packages.sh
. "$(dirname "$0")/system-packages.sh"
toolchain="$(dirname "$0")/../bindings/toolchain.sh"
mkdir -p "$1"
tools=$(realpath "$1")

install_system() {
    want gcc-mingw-w64-x86-64-win32 command -v x86_64-w64-mingw32-gcc-win32
    want 'wine wine64' command -v wine
    want 'gcc-aarch64-linux-gnu libc6-dev-arm64-cross' command -v aarch64-linux-gnu-gcc
    want qemu-user command -v qemu-aarch64
    want llvm-15 command -v llvm-objdump-15
    want dpkg-dev command -v dpkg-source
    install_wanted
}

# The system's own lists of packages stay as they are.
source_apt() {
    program=$1
    shift
    "$program" -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$tools/apt/parts" \
        -o Dir::State::Lists="$tools/apt/lists" -o Dir::Cache="$tools/apt" \
        -o APT::Sandbox::User="$(id -un)" "$@"
}

list_sources() {
    mkdir -p "$tools/apt/parts" "$tools/apt/lists/partial" "$tools/apt/archives/partial"
    cat /etc/apt/sources.list /etc/apt/sources.list.d/*.list 2>/dev/null |
        sed -n 's/^deb /deb-src /p' >"$tools/apt/parts/all.list"
    awk 'FNR == 1 { print "" } { sub(/^Types:.*/, "Types: deb-src"); print }' \
        /etc/apt/sources.list.d/*.sources >"$tools/apt/parts/all.sources" 2>/dev/null || true
    source_apt apt-get update -qq
}

# The newest version that the mirror has, with the distribution's patches.
fetch_source() (
    rm -rf "$tools/download" && mkdir "$tools/download" && cd "$tools/download"
    for version in $(source_apt apt-cache showsrc --only-source "$1" | sed -n 's/^Version: //p' | sort -rV); do
        source_apt apt-get source -qq "$1=$version" >/dev/null && break
    done
    mv ./*/ "$tools/sources/$1"
)

# The command links these in, so that it needs no library of the system's.
install_sources() {
    mkdir -p "$tools/sources"
    for name in jansson libpng1.6 zlib cmocka; do
        [ -d "$tools/sources/$name" ] && continue
        [ -d "$tools/apt" ] || list_sources
        fetch_source "$name"
    done
    rm -rf "$tools/apt" "$tools/download"
    png=$tools/sources/libpng1.6
    [ -e "$png/pnglibconf.h" ] || cp "$png/scripts/pnglibconf.h.prebuilt" "$png/pnglibconf.h"
    json=$tools/sources/jansson/src/jansson_config.h
    [ -e "$json" ] || sed 's/@json_inline@/inline/; s/@json_have_[a-z_]*@/1/' "$json.in" >"$json"
    echo '#define HAVE_STDINT_H 1' >"$tools/sources/jansson/src/jansson_private_config.h"
}

# foreign PLATFORM FOLDER PACKAGES FILE: conda-forge's packages for another system.
foreign() {
    CONDA_SUBDIR=$1 CONDA_OVERRIDE_GLIBC=2.28 CONDA_OVERRIDE_WIN=10 \
        sh "$toolchain" "$tools/$2" "$3" test -e "$tools/$2/$4"
}

install_pythons() {
    [ -x "$tools/host/bin/pip" ] || python3 -m venv "$tools/host"
    "$tools/host/bin/pip" install --quiet --disable-pip-version-check --no-compile \
        ziglang hatchling apache-tvm-ffi auditwheel
    ln -sf "$tools"/host/lib/python3*/site-packages/ziglang/zig "$tools/zig"
    foreign win-64 windows-x86_64 python=3.11 python.exe
    foreign linux-aarch64 linux-aarch64 python=3.11 bin/python3
    foreign linux-64 linux-x86_64 python=3.11 bin/python3
}

install_pythons &
pythons=$!
install_system
install_sources
wait "$pythons"
