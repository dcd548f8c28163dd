"""`%%ambi`, in Jupyter's own kernel."""

import pytest

nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")

CELLS = [
    "%load_ext ambi\nimport numpy as np",
    "%%ambi\nkernel square(in x: f32[n], out y: f32[n]) for i in n { y[i] = x[i] * x[i]; }",
    "square(np.float32([2, 3]))",
    '%%ambi talk --math fast\nkernel hello(n: i32) { print("{} and $n", n); }',
    "talk.hello(7)",
    "%%ambi\nkernel k(out y: i32) {\n    y = oops;\n}",
    "%%ambi --math wrong\nkernel k() {}",
    "import ambi\nambi.device().array([1, 2])",
]


def test_cells_compile_run_and_fail_clearly(monkeypatch, tmp_path):
    monkeypatch.setenv("AMBI_DEVICE", "sim")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    nbclient.execute(notebook, cwd=tmp_path, allow_errors=True)
    shown = [cell.outputs for cell in notebook.cells]
    assert shown[0] == shown[1] == shown[3] == []
    assert shown[2][0].data["text/plain"] == "array([4., 9.], dtype=float32)"
    assert shown[4][0].text == "7 and $n\n"
    assert shown[5][0].traceback[0].startswith("<cell>:3:9: error: unknown name `oops`")
    assert "UsageError: argument --math" in shown[6][0].text
    assert shown[7][0].data["text/plain"].startswith("ambi.Array([1, 2]")
