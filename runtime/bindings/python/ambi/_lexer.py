"""Ambi's lexer for Pygments, which finds it through the package's entry point.

It imports nothing of Ambi's, so that the manual can be built without the library.
tests/tools/test_highlighting.py holds its words against the compiler's.
"""

from pygments.lexer import RegexLexer, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

RESERVED = "as break const continue else fn for if import in kernel let pub return struct var while"
# These are ordinary names unless a name or a string follows, or an expression.
BEFORE_NAMES = "buffer groups host inout out shared test threads"
BEFORE_EXPRESSIONS = "requires step"
TYPES = r"(?:bool|[iu](?:8|16|32|64)|bf16|f(?:8e4m3|8e5m2|16|32|64))(?:x[234])?\b"
CONSTANTS = """
    DEVICE_SYNC GROUP_SIZE INF IS_C IS_CPU IS_CUDA IS_HIP IS_OPENCL MAX_THREADS NAN NVIDIA_SM PI
    SHARED_BYTES WARP false true
"""
FUNCTIONS = """
    abs acos acosh add_clipped all any asin asinh assert atan atan2 atanh atomic_add atomic_and
    atomic_cas atomic_exchange atomic_load atomic_max atomic_min atomic_or atomic_store
    atomic_sub atomic_xor ballot barrier bitcast cbrt ceil ceil_div clamp clz compute_units copy
    copysign cos cosh cross ctz distance dot epsilon erf erfc erfinv exp exp2 expm1 fence fill
    flat floor floor_div fma fract gamma group_all group_any group_broadcast hypot iota
    is_finite is_float is_inf is_int is_nan is_signed lane len length lgamma load load_padded
    log log10 log1p log2 map matmul max max_value min min_value mix mod mul_hi no_gradient normalize
    permuted popcount pow print reduce reshape reverse_bits rotate_left rotate_right round
    round_even rsqrt select shuffle shuffle_down shuffle_up shuffle_xor sign sin sinh sizeof
    smoothstep sqrt store store_clipped sum tan tanh thread_index transposed trunc uniform vec
    warp_all warp_any warp_barrier warp_index
"""


def one_of(names: str, follower: str = "") -> words:
    return words(names.split(), suffix=rf"\b(?={follower})")


class AmbiLexer(RegexLexer):
    name = "Ambi"
    aliases = ("ambi",)
    filenames = ("*.ambi",)

    tokens = {
        "root": [
            (r"\s+", Whitespace),
            (r"///.*", Comment.Special),
            (r"//.*", Comment.Single),
            (r"/\*(?s:.*?)(?:\*/|\Z)", Comment.Multiline),
            (r'"(?:[^"\\\n]|\\.)*"?|`[^`]*`?', String),
            (r"@\w+", Name.Decorator),
            (r"(?i:0b[01_]+|0x[\da-f_]*(?:\.[\da-f_]+)?(?:p[-+]?\d+)?)", Number),
            (r"(?:\d[\d_]*(?:\.\d[\d_]*)?|\.\d[\d_]*)(?:[eE][-+]?\d+)?", Number),
            (r"(?<=[^.]\.)\w+", Name),
            (one_of(RESERVED), Keyword),
            (one_of(BEFORE_NAMES, r'\s+(?!in\b|step\b)[a-zA-Z_"]'), Keyword),
            (one_of(BEFORE_EXPRESSIONS, r"\s+(?!in\b)[-!~]?[\w(]"), Keyword),
            (TYPES, Keyword.Type),
            (r"(?<=: )(?:type|number|int|float)(?=\s*[],=])", Keyword.Type),
            (one_of(CONSTANTS), Keyword.Constant),
            (one_of(FUNCTIONS, r"\s*[\[(]"), Name.Builtin),
            (r"\w+", Name),
            (r"\.{2,3}|[-+*/%<>=!~&|^?]", Operator),
            (r"[()\[\]{},;:.]", Punctuation),
        ]
    }
