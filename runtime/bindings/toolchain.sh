#!/bin/sh
# toolchain.sh FOLDER PACKAGE TEST...: installs conda-forge's package there, unless the test succeeds.
set -eu
folder=$1 package=$2
shift 2
"$@" >/dev/null 2>&1 && exit
if ! command -v micromamba >/dev/null; then
    echo "This needs $package. Put it on PATH, or install micromamba, which can fetch it." >&2
    exit 1
fi
echo "Installing $package in $folder"
micromamba create --quiet --yes --prefix "$folder" --channel conda-forge "$package"
hash -r # the test may have found an older one
"$@" >/dev/null
