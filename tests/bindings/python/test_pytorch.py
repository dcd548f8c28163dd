"""Autograd and torch.compile, with tensors on the CPU and on a GPU."""

import sys

import numpy as np
import pytest

import ambi
from harness import ROOT, need, run

torch = pytest.importorskip("torch")
forward_ad = torch.autograd.forward_ad
program = ambi.compile_file(ROOT / "tests/bindings/behaviours.ambi")
REDOUBLE = """kernel redouble(in x: f8e4m3[n], out y: f8e5m2[n]) for i in n {
    y[i] = f8e5m2(2 * x[i]);
}"""


class Place:
    """Makes tensors, and runs an entry on them by one of the ways that there are."""

    def __init__(self, where, way):
        self.where, self.way = where, way

    def ones(self, *shape, **options):
        return torch.ones(shape, device=self.where, **options)

    def run(self, entry, *arguments):
        if self.way == "call":
            return entry(*arguments)
        if self.way == "named":
            return entry.launch(**dict(zip(entry._declaration.places, arguments)))
        if self.way == "arrays":
            arguments = [self.array(it) if torch.is_tensor(it) else it for it in arguments]
        return entry.launch(*arguments)

    def array(self, tensor):
        """On the CPU a copy on `sim` stands in, so that the extension's own checks are reached."""
        with torch.no_grad():
            if tensor.is_cuda:
                return ambi.from_dlpack(tensor)
            copy = ambi.from_dlpack(tensor.detach(), device=ambi.device("sim"))
        ambi._autograd.hasten()
        return ambi.Array(copy._context, copy._buffer, copy._axes, copy.dtype, tensor=tensor)


@pytest.fixture(
    params=["cpu-call", "cpu-arrays", "cuda-call", "cuda-launch", "cuda-named", "cuda-arrays"]
)
def place(request):
    made = Place(*request.param.split("-"))
    if made.where == "cuda":
        need("cuda")
        # Only a later launch takes the quick way.
        program.saxpy.launch(1, made.ones(1), made.ones(1))
    return made


@pytest.fixture(params=["cpu", "cuda"])
def where(request):
    if request.param == "cuda":
        need("cuda")
    return request.param


def lost(name):
    return pytest.raises(ambi.RefusedError, match=f"`{name}`.*gradient, which would be lost")


def test_a_tensor_that_requires_a_gradient_is_refused(place):
    leaf, plain = place.ones(2, requires_grad=True), place.ones(2)
    for tracked in (leaf, leaf * 2, leaf.view(1, 2)[0], torch.nn.Parameter(place.ones(2))):
        with lost("x"):
            place.run(program.saxpy, 1, tracked, plain)
        with lost("y"):
            place.run(program.saxpy, 1, plain, tracked)
    assert (plain.tolist(), plain._version, leaf._version) == ([1, 1], 0, 0)


def test_so_is_one_that_stands_for_a_number(where):
    x, y = torch.ones(2, device=where), torch.ones(2, device=where)
    with lost("a"):
        program.saxpy(torch.tensor(2.0, requires_grad=True), x, y)
    program.saxpy(torch.tensor(2.0), x, y)
    assert y.tolist() == [3, 3]


def test_it_is_taken_where_no_gradient_is_wanted(place):
    x, y = place.ones(2, requires_grad=True), place.ones(2, requires_grad=True)
    for scope in (torch.no_grad, torch.inference_mode):
        with scope():
            place.run(program.saxpy, 1, x, y)
    place.run(program.saxpy, 1, x.detach(), y.detach())
    assert y._version == 3


def test_integer_results_lose_no_gradient(where):
    source = """struct Mark { at: i32, is_set: bool } struct Pair { at: i32, value: f32x2 }
    kernel count(in x: f32[n], out y: i32) for i in n { atomic_add(y, i32(x[i] > 0)); }
    kernel mark(in x: f32[1], out y: Mark) { y.is_set = x[0] > 0; }
    kernel pair(in x: f32[1], out y: Pair) { y.value.x = x[0]; }"""
    entries, x = ambi.compile(source), torch.ones(1, device=where, requires_grad=True)
    assert entries.count(x) == 1 and np.asarray(entries.mark(x))["is_set"]
    with lost("x"):
        entries.pair(x)


def test_a_dual_tensor_is_refused_even_under_no_grad(place):
    with forward_ad.dual_level(), torch.no_grad():
        dual, plain = forward_ad.make_dual(place.ones(2), place.ones(2)), place.ones(2)
        for x, y in ((dual, plain), (plain, dual[:])):
            with pytest.raises((ambi.RefusedError, BufferError), match="forward-mode"):
                place.run(program.saxpy, 1, x, y)
        place.run(program.saxpy, 1, dual.detach(), plain)
    assert plain._version == 1


class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        ctx.save_for_forward(x)
        return program.square(x)

    @staticmethod
    def backward(ctx, dy):
        return program.twice(*ctx.saved_tensors) * dy

    jvp = backward


def test_a_function_gives_its_own_gradients(where):
    x = torch.tensor([3.0], device=where, requires_grad=True)
    assert torch.autograd.grad(Square.apply(x), x)[0].item() == 6
    with forward_ad.dual_level():
        y = Square.apply(forward_ad.make_dual(x.detach(), torch.ones_like(x)))
        assert [part.item() for part in forward_ad.unpack_dual(y)] == [9, 6]
    with lost("x"):
        torch.autograd.grad(Square.apply(x), x, create_graph=True)


def saving(tensor):
    """A result whose backward needs the values that the tensor has now."""
    return (tensor * torch.ones_like(tensor, requires_grad=True)).sum()


def assert_stale(result):
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.backward()


def test_a_write_is_seen_by_backward_and_a_read_is_not(place):
    for entry, first in ((program.saxpy, [1]), (program.square, [])):
        x, whole = place.ones(2), place.ones(4)
        read, written = saving(x), saving(whole)
        place.run(entry, *first, x, whole[2:])
        read.backward()
        assert_stale(written)


def test_so_is_a_write_to_a_strided_tensor_and_one_that_faults(where):
    strided, y = torch.ones(4), torch.ones(1, dtype=torch.int32, device=where)
    result = saving(strided)
    program.saxpy(1, torch.ones(2), strided[::2])
    assert_stale(result)
    with pytest.raises(ambi.Fault):
        program.pick(y + 1, 1, y)
    assert y._version == 1


@pytest.mark.parametrize(
    "write",
    [
        lambda array: array.fill(2),
        lambda array: array[1:].copy_from(np.ones(1, np.float32)),
        lambda array: program.square(np.ones(2, np.float32), array.reshape(2)),
        lambda array: program.keep.launch(2, ambi.from_dlpack(array)[:1]),
    ],
)
def test_an_array_stands_for_the_tensor_that_it_was_made_from(where, write):
    tensor = torch.ones(2, device=where)
    array = Place(where, "arrays").array(tensor)
    result = saving(tensor)
    write(array)
    assert_stale(result)
    tensor.requires_grad_()
    with pytest.raises(ambi.RefusedError, match="gradient"):
        write(array)
    with pytest.raises(BufferError, match="gradient"):
        ambi.from_dlpack(tensor)


def test_an_inference_tensor_has_no_version_to_keep(place):
    with torch.inference_mode():
        x, y = place.ones(2), place.ones(2)
        place.run(program.saxpy, 1, x, y)
    place.run(program.saxpy, 1, x, y)
    assert place.way == "arrays" or y.tolist() == [3, 3]


def test_bfloat16_comes_back_as_it_went(where):
    y = program.twice(x := torch.tensor([1.5, 3], dtype=torch.bfloat16, device=where))
    assert (y.dtype, y.device, y.tolist()) == (x.dtype, x.device, [3, 6])


@pytest.mark.parametrize("way", ["__call__", "launch"])
def test_eight_bit_floats_pass_with_no_copy(where, way):
    if (where, way) == ("cpu", "launch"):
        pytest.skip("a launch needs a GPU's tensors")
    x = torch.tensor([1.5, -448], device=where).to(torch.float8_e4m3fn)
    run = getattr(ambi.compile(REDOUBLE).redouble, way)
    before = ambi.device("cuda:0").counters.uploaded if where == "cuda" else None
    for _ in range(2):
        y = run(x)
        assert (y.dtype, y.device, y.float().tolist()) == (torch.float8_e5m2, x.device, [3, -896])
    run(x, y.zero_())
    assert y.float().tolist() == [3, -896]
    assert before is None or ambi.device("cuda:0").counters.uploaded == before


def test_an_output_is_row_major_and_starts_as_zeros(where):
    source = """kernel k(in x: f32[m, n], out same: f32[m, n], out total: f64) for i in m, j in n {
        if j > 0 { same[i, j] = x[i, j]; }
        total += f64(x[i, j]);
    }"""
    k = ambi.compile(source).k
    for x in [torch.ones(2, 2, device=where), torch.ones(2, 2, device=where).T] * 2:
        same, total = (k.launch if x.is_cuda else k)(x)
        assert (same.tolist(), same.is_contiguous()) == ([[0, 1], [0, 1]], True)
        assert (total.item(), total.dtype, total.shape) == (4, torch.float64, ())
        same.fill_(7), total.fill_(7)


def test_its_dtypes_are_accepted():
    sim = ambi.device("sim")
    assert sim.zeros(1, torch.float16).dtype == np.float16
    assert sim.array([1], torch.complex64).dtype == np.complex64
    assert sim.zeros(1, torch.bfloat16).dtype == sim.zeros(1, "bfloat16").dtype
    assert ambi.std.sum[torch.int64].on(sim)([2**40, 1]) == 2**40 + 1


def test_a_pending_negation_or_conjugation_is_refused(where):
    y, z = torch.zeros(1, device=where), torch.tensor([[1j]], device=where)
    program.saxpy(1, y + 1, y)
    with pytest.raises(ambi.RefusedError, match="resolve_neg"):
        program.saxpy.launch(1, z[0].conj().imag, y)
    with pytest.raises(ambi.RefusedError, match="conjugate"):
        ambi.std.transpose["f32x2"](z.conj())


@pytest.mark.filterwarnings("ignore:.*FakeTensor")
def test_a_tensor_with_no_memory_is_refused(where):
    def square(x):
        return program.square(x).sum()

    def fake(x):
        with torch._subclasses.FakeTensorMode() as mode:
            square(mode.from_tensor(x)[1:])

    x = torch.ones(2, device=where)
    transforms = (torch.func.grad, torch.func.vmap, torch.func.functionalize)
    for use in [*(transform(square) for transform in transforms), fake]:
        with pytest.raises(ambi.RefusedError, match="no dense memory"):
            use(x)
    for hollow in (x.to_sparse(), x.to("meta"), torch._efficientzerotensor(2, device=where)[1:]):
        with pytest.raises(ambi.RefusedError, match="no dense memory"):
            program.square.launch(hollow, x)


COMPILED = """
import sys, warnings, ambi, torch
program, where = ambi.compile_file("tests/bindings/behaviours.ambi"), sys.argv[1]
device = ambi.device("cuda:0" if where == "cuda" else None)

@torch.compile(backend="aot_eager")
def f(x, weight):
    y = program.twice["f32"](x + 1)
    (program.saxpy.launch if y.is_cuda else program.saxpy)(2, x, y)
    squares = program.square.launch(ambi.from_dlpack(y, device=device)).numpy()
    return (torch.from_numpy(squares).to(where) * weight).sum()

for length in range(1, 4):
    weight = torch.ones(length, device=where, requires_grad=True)
    f(torch.full((length,), float(length), device=where), weight).backward()
    print(weight.grad.tolist())
try:
    f(weight, weight)
except ambi.RefusedError as refusal:
    print("would be lost" in str(refusal))
"""


def test_a_call_under_torch_compile_is_a_graph_break(where):
    """In a new process, since the first such call is the one that differs."""
    said = run(sys.executable, "-c", COMPILED, where, check=True).stdout
    assert said == "[36.0]\n[100.0, 100.0]\n[196.0, 196.0, 196.0]\nTrue\n"


def test_the_example():
    result = run(sys.executable, ROOT / "examples/python/torch_softplus.py", check=True)
    assert "match PyTorch's" in result.stdout


def test_strided_tensors_and_leading_axes(where):
    x = torch.arange(24.0, device=where).reshape(2, 3, 4)
    for view in (x.permute(2, 0, 1), x[:, 1:, ::2], x[0, 0].expand(5, 1, 4), x[1, :, 2]):
        made = program.totals(view)
        assert torch.equal(torch.as_tensor(made, device=where), view.sum(-1))
    y = torch.zeros(3, 4, device=where)
    program.totals(x, y.T[::2])
    assert y.tolist() == [[6, 0, 54, 0], [22, 0, 70, 0], [38, 0, 86, 0]]
