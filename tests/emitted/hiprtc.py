"""hiprtc.py LIBRARY SOURCE OUTPUT FLAG...: compiles HIP to a code object, and prints the log.

It is a process of its own, since PoCL may have brought another LLVM into that of the tests.
"""

import ctypes
import sys
from pathlib import Path


def main(path, source, output, *flags):
    library = ctypes.CDLL(path)
    program = ctypes.c_void_p()
    text = Path(source).read_bytes()
    library.hiprtcCreateProgram(ctypes.byref(program), text, b"out.hip", 0, None, None)
    options = (ctypes.c_char_p * len(flags))(*(flag.encode() for flag in flags))
    status = library.hiprtcCompileProgram(program, len(flags), options)

    def fetch(what):
        size = ctypes.c_size_t()
        getattr(library, f"hiprtcGet{what}Size")(program, ctypes.byref(size))
        found = ctypes.create_string_buffer(size.value)
        getattr(library, f"hiprtcGet{what}")(program, found)
        return found.raw

    sys.stdout.buffer.write(fetch("ProgramLog"))
    if status == 0:
        Path(output).write_bytes(fetch("Code"))
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
