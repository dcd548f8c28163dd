"""Maps a kernel over the blocks of a Dask array, on worker processes."""

import dask.array as da
import numpy as np
from dask.distributed import Client, LocalCluster

import ambi

SOURCE = """
/// How many steps of Collatz's rule take each number to 1.
kernel collatz(in starts: i64[n], out steps: i32[n]) for i in n {
    var value = starts[i];
    var count = 0;
    while value > 1 {
        value = value % 2 == 0 ? value / 2 : 3 * value + 1;
        count += 1;
    }
    steps[i] = count;
}
"""


def main() -> None:
    # The entry travels as its source, and runs on each worker's own device.
    collatz = ambi.compile(SOURCE).collatz
    starts = da.arange(10_000, chunks=1_000, dtype=np.int64)
    steps = starts.map_blocks(collatz, meta=np.empty(0, np.int32))
    cluster = LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster):
        longest, count = da.compute(steps.argmax(), steps.max())
    print(f"{longest} takes the most steps: {count}")


if __name__ == "__main__":
    main()
