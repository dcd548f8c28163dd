#!/bin/sh
# libraries.sh LIBRARY CROSS FOLDER: gives FOLDER/PLATFORM the library of each CROSS/PLATFORM, and
# LIBRARY for this machine's platform if that has none.
set -eu
library=$1 cross=$2 folder=$3

case $(uname -s) in
Darwin) own=macos-$(uname -m)/libambi.dylib ;;
MINGW* | MSYS*) own=windows-$(uname -m)/ambi.dll ;;
*) own=linux-$(uname -m)/libambi.so.0 ;;
esac

mkdir -p "$folder/${own%/*}"
strip -S -o "$folder/$own" "$library"
for file in linux-x86_64/libambi.so.0 linux-aarch64/libambi.so.0 windows-x86_64/ambi.dll \
    macos-arm64/libambi.dylib macos-x86_64/libambi.dylib; do
    if [ -e "$cross/$file" ]; then
        mkdir -p "$folder/${file%/*}"
        cp "$cross/$file" "$folder/$file"
    fi
done
