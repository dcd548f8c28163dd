"""What Python, NumPy and DLPack ask of an Array."""

import ctypes
import operator

import numpy as np
import pytest

import ambi
from harness import need

sim = ambi.device("sim")
SAMPLES = [
    np.int32([0, 1]),
    np.int32([0]),
    np.int32([]),
    np.array(1, np.int32),
    np.array(0, np.uint8),
    np.array(1.5, np.float16),
    np.array(np.nan, np.float32),
    np.array(1j, np.complex64),
    np.array([[True, False], [False, False]]),
]
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


def outcome(question, *arguments):
    try:
        return repr(np.asarray(question(*arguments)))
    except (TypeError, ValueError, IndexError):
        return "raised"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("host", SAMPLES, ids=repr)
def test_an_array_answers_as_numpy_does(host):
    array = sim.array(host)
    questions = [bool, int, float, complex, operator.index, hash, len, list, any, all, sum, max]
    questions += [operator.methodcaller("item"), operator.methodcaller("tolist"), np.sum, abs]
    for question in questions:
        assert outcome(question, array) == outcome(question, host), question
    for other in (0, 1, 1.5, [0, 1], np.int32(1), np.int32([1, 1]), None):
        for question in (*COMPARISONS, operator.add, operator.contains):
            assert outcome(question, array, other) == outcome(question, host, other)
        for question in (*COMPARISONS, operator.sub):
            assert outcome(question, other, array) == outcome(question, other, host)
    assert outcome(operator.eq, array, sim.array(host)) == outcome(operator.eq, host, host)


def test_elements_and_slices_answer_for_themselves(device):
    a = ambi.device(device).array(np.int32([0, 1]))
    assert (bool(a[1] == 1), 1 in a, 2 in a, bool(a[0:1])) == (True, True, False, False)
    assert "xy"[a[1]] == "y" and a[a[1]] == 1 and [int(x) for x in reversed(a)] == [1, 0]


@pytest.mark.parametrize(
    "change",
    [
        lambda a: operator.iadd(a, np.int32([1, 1])),
        lambda a: operator.imul(a, np.int32(2)),
        lambda a: np.negative(np.int32([1, 1]), out=a),
        lambda a: np.add.at(a, [0], 1),
        lambda a: a[True],
    ],
)
def test_what_would_change_only_a_copy_or_mean_a_mask_is_refused(change):
    with pytest.raises(TypeError):
        change(sim.array(np.int32([0, 1])))


def test_bfloat16_is_never_taken_for_its_bits():
    source = "kernel k(out y: bf16) { y = -0.0; }"
    zero = ambi.compile(source).k.on(sim).launch()
    for question in (bool, float, operator.methodcaller("item"), lambda x: x != 0):
        assert outcome(question, zero) in ("raised", "array(False)", "array(-0.)")


class Managed(ctypes.Structure):
    """The start of a DLManagedTensorVersioned."""

    _fields_ = [
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p * 2),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
    ]


READ_ONLY, IS_COPIED = 1, 2


def exported(array, **options):
    capsule, get = (
        array.__dlpack__(max_version=(1, 3), **options),
        ctypes.pythonapi["PyCapsule_GetPointer"],
    )
    get.restype, get.argtypes = ctypes.POINTER(Managed), [ctypes.py_object, ctypes.c_char_p]
    managed = get(capsule, b"dltensor_versioned").contents
    assert managed.version[0] == 1
    return managed.flags, managed.data, tuple(managed.device)


def test_a_copy_for_the_host_says_that_it_is_one(device):
    array = ambi.device(device).array(np.float32([1, 2]))
    assert array.__dlpack_device__()[0].name in ("CUDA", "ROCM", "OPENCL", "OTHER")
    for copy in (None, True):
        flags, data, place = exported(array, dl_device=(1, 0), copy=copy)
        assert (flags, place) == (IS_COPIED, (1, 0)) and data
        assert np.from_dlpack(array, device="cpu", copy=copy).tolist() == [1, 2]
    assert exported(array[:0], dl_device=(1, 0))[1] is None
    assert '"dltensor"' in repr(array.__dlpack__(dl_device=(1, 0)))
    for kind in (BufferError, ValueError):
        with pytest.raises(kind):
            array.__dlpack__(dl_device=(1, 0), copy=False)


def test_what_dlpack_cannot_carry_is_a_buffer_error():
    for array, place in ((sim.zeros(1, [("a", "i4")]), (1, 0)), (sim.zeros(1, "f4"), (2, 0))):
        with pytest.raises(BufferError):
            array.__dlpack__(dl_device=place)


def test_cuda_memory_is_lent_or_copied_as_asked():
    need("cuda")
    array = ambi.device("cuda:0").array(np.float32([1, 2]))
    flags, data, place = exported(array)
    assert (flags, place) == (0, (2, 0)) and exported(array, copy=False)[:2] == (0, data)
    for stream in (None, -1, 1, 2):
        flags, other, _ = exported(array, copy=True, stream=stream)
        assert flags == IS_COPIED and other != data
    assert exported(array[1:1])[1] is None
    for stream in (0, -2):
        with pytest.raises(ValueError, match="stream"):
            array.__dlpack__(stream=stream)


def test_from_dlpack_copies_only_as_it_is_told():
    host = np.float32([1, 2])
    array = ambi.from_dlpack(host, device=sim)
    same, copied = ambi.from_dlpack(array, copy=False), ambi.from_dlpack(array, copy=True)
    array.fill(3)
    assert (host.tolist(), same.tolist(), copied.tolist()) == ([1, 2], [3, 3], [1, 2])
    for options in ({}, {"device": sim, "copy": False}):
        with pytest.raises(BufferError):
            ambi.from_dlpack(host, **options)
