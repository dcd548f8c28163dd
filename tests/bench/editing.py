"""Times `ambi lsp` on a 2,000-line file, from an edit to the answer, as its client sees it."""

import statistics
import sys
import time
from pathlib import Path

from translation import AMBI_KERNEL

sys.path.insert(0, str(Path(__file__).parent.parent / "tools"))
from lsp_client import Client

RUNS = 30
KERNELS = "".join(AMBI_KERNEL.format(k=k, trips=k % 7 + 2) for k in range(167))
CASES = [
    ("hover", "let to$tal = std.reduce[std.add](x, 0); return total;", "total: f32"),
    ("definition", "return $x[0];", "range"),
    ("documentSymbol", "return 0;$", "smooth_166"),
    ("formatting", "return  0;$", "return 0;"),
    ("completion", "let total = std.$", "reduce"),
    ("completion", "if n > $ {", "smooth_166"),
]


def main(ambi, *names):
    if names and not any(name in "editing" for name in names):
        return
    print("\nThe language server on 2,000 lines that import std: an edit, diagnostics, an answer")
    with Client(ambi) as client:
        client.open("")
        for method, line, wanted in CASES:
            text = f"import std;\n{KERNELS}host fn last(in x: f32[n]) -> f32 {{\n    {line}\n}}\n"
            seconds = []
            for _ in range(RUNS):
                start = time.perf_counter()
                answer = client.at_mark(method, text)
                seconds.append(time.perf_counter() - start)
            if wanted not in str(answer):
                sys.exit(f"{method} gave {answer}")
            median, worst = statistics.median(seconds) * 1e3, max(seconds) * 1e3
            print(f"{method:15} median {median:5.1f} ms, worst {worst:5.1f} ms, at `{line[:20]}`")


if __name__ == "__main__":
    main(*sys.argv[1:])
