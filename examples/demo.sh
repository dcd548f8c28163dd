#!/bin/sh
# Multiplies two matrices on the best device present, and checks every bit against `sim`.
set -eu

ambi=${AMBI:-build/ambi}
source=$(dirname "$0")/matmul.ambi
results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT

matmul() {
    subcommand=$1
    shift
    "$ambi" "$subcommand" "$source" matmul a=random:100x70 b=random:70x90 "$@"
}

echo "The devices here:"
echo
"$ambi" devices
echo
echo "Timing $source, a tiled product of a 100 x 70 and a 70 x 90 matrix, on the best of them:"
echo
matmul bench > "$results/timing"
cat "$results/timing"
device=$(sed -n '1s/.*\] on \([^ ]*\) .*/\1/p' "$results/timing")

# Where sim is all there is, the second opinion comes from another warp width.
witness=sim
[ "$device" != sim ] || witness=sim:warp=1

echo
matmul run --device "$device"
matmul run --device "$device" --save "c=$results/found.npy"
matmul run --device "$witness" --save "c=$results/expected.npy"
echo
if cmp -s "$results/found.npy" "$results/expected.npy"; then
    echo "All 9000 elements from $device have the same bits as on $witness, the checking interpreter."
else
    echo "The result on $device differs from that on $witness." >&2
    exit 1
fi
