"""Just enough of the C API, through ctypes, for the tests that run many programs in one process."""

import ctypes as c
import functools
import os
from contextlib import ExitStack
from pathlib import Path

import numpy as np

BUILD = Path(os.environ.get("AMBI_BUILD", Path(__file__).resolve().parent.parent / "build"))
LIBRARY = BUILD / ("ambi.dll" if os.name == "nt" else "libambi.so")
FAULT = 2
ARG_SIGNED = 1
INFO_IS_GPU, INFO_MEMORY_BYTES, INFO_WARP = 0, 2, 4


class Arg(c.Structure):
    _fields_ = [
        ("kind", c.c_uint32),
        ("flags", c.c_uint32),
        ("type", c.c_uint32),
        ("rank", c.c_uint32),
        ("name", c.c_char_p),
        ("value", c.c_int64),
        ("data", c.c_void_p),
        ("buffer", c.c_void_p),
        ("offset", c.c_uint64),
        ("element_size", c.c_uint64),
        ("shape", c.c_int64 * 12),
        ("strides", c.POINTER(c.c_int64)),
        ("reserved", c.c_uint64 * 3),
    ]


class AmbiError(Exception):
    def __init__(self, status, message):
        super().__init__(message)
        self.status = status


@functools.cache
def library():
    lib = c.CDLL(str(LIBRARY))
    lib.ambi_error_message.restype = c.c_char_p
    lib.ambi_device_get_info.restype = c.c_void_p
    lib.ambi_device_info_number.restype = c.c_int64
    lib.ambi_struct_view.restype = Arg
    return lib


def attempt(name, *arguments):
    error = c.c_void_p()
    status = getattr(library(), name)(*arguments, c.byref(error))
    if status:
        message = library().ambi_error_message(error).decode(errors="replace")
        library().ambi_error_release(error)
        raise AmbiError(status, message)


class Handle:
    """A counted handle, released at the end of a `with`."""

    def __init__(self, kind, maker, *arguments):
        self.kind = kind
        self._as_parameter_ = c.c_void_p()
        attempt(maker, *arguments, c.byref(self._as_parameter_))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        getattr(library(), f"ambi_{self.kind}_release")(self)


def compile_source(name, source):
    return Handle("program", "ambi_compile", name.encode(), source.encode(), None)


class Device(Handle):
    def __init__(self, name):
        super().__init__("device", "ambi_device_open", name.encode())

    def number(self, key):
        info = c.c_void_p(library().ambi_device_get_info(self))
        return library().ambi_device_info_number(info, key)

    def prepare(self, program, entry):
        return Handle(
            "entry", "ambi_entry_prepare", self, program, entry.encode(), None, c.c_size_t(0)
        )

    def call(self, entry, *values):
        """Calls an entry on integers and on arrays, which it updates even after a fault.

        A pair is an array and a view of it, whose last axis is the bytes of one element.
        """
        with ExitStack() as stack:
            arguments, transfers = (Arg * len(values))(), []
            for i, value in enumerate(values):
                value, view = value if isinstance(value, tuple) else (value, None)
                if not isinstance(value, np.ndarray):
                    arguments[i] = Arg(kind=ARG_SIGNED, value=value)
                    continue
                size = c.c_uint64(value.nbytes)
                buffer = stack.enter_context(Handle("buffer", "ambi_buffer_create", self, size))
                transfers.append((buffer, c.c_uint64(0), c.c_void_p(value.ctypes.data), size, None))
                attempt("ambi_buffer_write", *transfers[-1])
                arguments[i] = library().ambi_struct_view(
                    c.c_size_t(value.strides[0]), buffer, c.c_int64(len(value))
                )
                if view is not None:
                    arguments[i].rank = rank = view.ndim - 1
                    arguments[i].shape[:rank] = view.shape[:rank]
                    arguments[i].strides = (c.c_int64 * rank)(*view.strides[:rank])
                    arguments[i].offset = view.ctypes.data - value.ctypes.data
            try:
                attempt("ambi_entry_call", entry, None, arguments, c.c_size_t(len(values)))
            finally:
                for transfer in transfers:
                    attempt("ambi_buffer_read", *transfer)
