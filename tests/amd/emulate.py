"""Runs a command with one OpenCL device, an emulated AMD card.

    python3 tests/amd/emulate.py --arch gfx1100 build/ambi test FILE --device opencl
    python3 tests/amd/emulate.py --compiler clang python3 tests/generated/compare.py --device opencl

It first installs ROCm's compiler and builds the emulator, if need be.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parent.parent))

import rocm  # noqa: E402

from harness import BUILD, ROOT  # noqa: E402


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("--arch", choices=rocm.ARCHS, default="gfx90a")
    add("--compiler", choices=["comgr", "clang"], help="comgr, ROCm's own, for all but gfx950")
    add("--seed", type=int, default=1, help="of the order of groups and waves; 0 is in order")
    add("--hip", action="store_true", help="let the card be a HIP device too")
    add("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if not options.command:
        parser.error("name a command")
    make = ["make", "-s", "-C", ROOT, f"BUILD={os.path.relpath(BUILD, ROOT)}"]
    subprocess.run([*make, "deps-amd", "amd-programs"], stdout=sys.stderr, check=True)
    os.environ.update(rocm.environment(options.arch, options.compiler, options.seed, options.hip))
    os.execvp(options.command[0], options.command)


if __name__ == "__main__":
    main()
