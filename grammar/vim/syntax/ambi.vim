" Highlighting of Ambi. tests/tools/test_highlighting.py holds the words against the compiler's.
if exists('b:current_syntax')
  finish
endif

syntax keyword ambiKeyword as break const continue else fn for if import in kernel let pub return
syntax keyword ambiKeyword struct var while
" These are ordinary names unless an operand follows.
syntax match ambiKeyword "\<\%(buffer\|groups\|host\|inout\|out\|shared\|test\|threads\)\ze\s\+\%(\%(in\|step\)\>\)\@![[:alpha:]_"]"
syntax match ambiKeyword "\<\%(requires\|step\)\ze\s\+\%(in\>\)\@![-!~]\?[[:alnum:]_(]"
syntax match ambiType "\<\%(bool\|[iu]\%(8\|16\|32\|64\)\|bf16\|f\%(8e4m3\|8e5m2\|16\|32\|64\)\)\%(x[234]\)\?\>"
syntax match ambiType "\%(:\s*\)\@9<=\%(type\|number\|int\|float\)\ze\s*[],=]"
syntax keyword ambiConstant DEVICE_SYNC GROUP_SIZE INF IS_C IS_CPU IS_CUDA IS_HIP IS_OPENCL MAX_THREADS NAN
syntax keyword ambiConstant NVIDIA_SM PI SHARED_BYTES WARP true false
syntax match ambiFunction "\.\@1<!\<\%(abs\|acos\|all\|any\|asin\|asinh\|assert\|atan\|atan2\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(acosh\|atanh\|erfinv\|gamma\|lgamma\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(atomic_add\|atomic_and\|atomic_cas\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(atomic_exchange\|atomic_load\|atomic_max\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(atomic_min\|atomic_or\|atomic_store\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(atomic_sub\|atomic_xor\|ballot\|barrier\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(bitcast\|cbrt\|ceil\|ceil_div\|clamp\|clz\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(compute_units\|copy\|copysign\|cos\|cosh\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(cross\|ctz\|distance\|dot\|epsilon\|erf\|erfc\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(exp\|exp2\|expm1\|fence\|fill\|flat\|floor\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(floor_div\|fma\|fract\|group_all\|group_any\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(group_broadcast\|hypot\|is_finite\|is_float\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(is_inf\|is_int\|is_nan\|is_signed\|lane\|len\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(length\|load\|log\|log10\|log1p\|log2\|max\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(max_value\|min\|min_value\|mix\|mod\|mul_hi\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(no_gradient\|normalize\|popcount\|pow\|print\|reshape\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(reverse_bits\|rotate_left\|rotate_right\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(round\|round_even\|rsqrt\|select\|shuffle\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(shuffle_down\|shuffle_up\|shuffle_xor\|sign\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(sin\|sinh\|sizeof\|smoothstep\|sqrt\|store\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(tan\|tanh\|thread_index\|trunc\|uniform\|vec\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(warp_all\|warp_any\|warp_barrier\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(warp_index\|permuted\|transposed\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(add_clipped\|load_padded\|store_clipped\)\ze\s*[[(]"
syntax match ambiFunction "\.\@1<!\<\%(iota\|map\|matmul\|reduce\|sum\)\ze\s*[[(]"
syntax match ambiAttribute "@\h\w*"
syntax match ambiNumber "\%(\<\d[0-9_]*\%(\.\d[0-9_]*\)\?\|[.[:alnum:]_]\@1<!\.\d[0-9_]*\)\%([eE][-+]\?\d\+\)\?"
syntax match ambiNumber "\<0\%([bB][01_]\+\|[xX][[:xdigit:]_]*\%(\.[[:xdigit:]_]\+\)\?\%([pP][-+]\?\d\+\)\?\)"
syntax match ambiEscape +\\[nt"\\]+ contained
syntax region ambiString start=+"+ skip=+\\.+ end=+"\|$+ contains=ambiEscape
syntax region ambiString start="`" end="`"
syntax region ambiComment start="/\*" end="\*/" contains=@Spell
syntax match ambiComment "//.*" contains=@Spell
syntax match ambiDocumentation "///.*" contains=@Spell
syntax sync minlines=200

highlight default link ambiKeyword Keyword
highlight default link ambiType Type
highlight default link ambiConstant Constant
highlight default link ambiFunction Function
highlight default link ambiAttribute PreProc
highlight default link ambiNumber Number
highlight default link ambiEscape SpecialChar
highlight default link ambiString String
highlight default link ambiComment Comment
highlight default link ambiDocumentation SpecialComment

let b:current_syntax = 'ambi'
