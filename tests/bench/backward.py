"""Times derived backward kernels beside those of backward.ambi that are written by hand.

    python3 tests/bench/backward.py build/ambi cuda

A third word divides the sizes, for a small device. tests/gradients/ checks that the two agree.
"""

import json
import statistics
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).with_suffix(".ambi")


def cases(shrink: int) -> dict[str, list[str]]:
    grid, line = f"random:{8191 // shrink}x{8193 // shrink}", f"random:{(1 << 26) // shrink**2}"
    bodies, rows = f"random:{65536 // shrink}", f"random:{131072 // shrink**2}x768"
    return {
        "stencil": ["k=0.1", f"u={grid}", f"d_v={grid}"],
        "swiglu": [f"gate={line}", f"up={line}", f"d_y={line}"],
        "forces": [f"at={bodies}", f"d_force={bodies}"],
        "layer_norm": [f"x={rows}", "gain=random:768", f"d_y={rows}"],
    }


def by_hand(words: list[str]) -> list[str]:
    return [f"_{word}" if word.startswith("u=") else word for word in words]


def seconds(ambi: str, device: str, entry: str, words: list[str]) -> float:
    command = [ambi, "bench", str(SOURCE), entry, *words, "--device", device, "--json"]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return float(report["seconds"]["median"])


def main(ambi: str, device: str, shrink: str = "1") -> None:
    ratios = []
    print(f"{'kernel':12}{'derived':>12}{'by hand':>12}{'ratio':>8}")
    for name, words in cases(int(shrink)).items():
        derived = seconds(ambi, device, f"{name}_backward", words)
        written = seconds(ambi, device, f"{name}_by_hand", by_hand(words))
        ratios.append(derived / written)
        print(f"{name:12}{derived * 1e3:9.3f} ms{written * 1e3:9.3f} ms{ratios[-1]:8.2f}")
    print(f"{'geometric mean':36}{statistics.geometric_mean(ratios):8.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
