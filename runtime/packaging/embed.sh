#!/bin/sh
# Prints a C initializer {name, bytes, size} for each .ambi file under a folder.
# A NUL follows the bytes, and the size leaves it out.
set -eu
[ -d "$1" ] || exit 0
cd "$1"
find . -name '*.ambi' | sed 's|^\./||' | LC_ALL=C sort | while read -r name; do
    printf '{"%s", (const unsigned char[]){\n' "$name"
    od -A n -v -t u1 "$name" | sed 's/ *\([0-9][0-9]*\) */\1,/g'
    printf '0}, %d},\n' "$(($(wc -c <"$name")))"
done
