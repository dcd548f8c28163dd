// The Ambi compiler: source text in; C, CUDA, HIP or OpenCL C, diagnostics and reflection out.
// It needs no driver and no global state, and with an import callback no file system.
//
// These rules hold here and in ambi.h.
// - A call that can fail returns AMBI_OK or the reason. On failure it stores NULL in its result
//   and, unless `error` is NULL, a new error in `*error`. On success it leaves `*error` alone.
// - A handle that a call stores in its result, or that you retain, is counted, and is yours to
//   release, in any order and on any thread. Releasing NULL does nothing.
// - A handle or a string that a query returns is borrowed, and lasts as long as what it came from.
//   Unless the handle is const, you may retain it to keep it longer.
// - A callback must return: no exception or `longjmp` may leave it.
// - The thread's rounding mode, flushing of subnormals and floating-point traps change no result.
//   They and its exception flags are as you left them, on return and inside a callback.
// - Any number of threads may use a handle at once, unless one of them is changing it.
// - A query of a NULL handle, or of an index out of range, gives 0 or NULL.
// - Strings are UTF-8. Lines and columns count from 1, and a column counts characters.
// - Later releases add members to the enumerations, and never renumber them.
#ifndef AMBI_COMPILER_H
#define AMBI_COMPILER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The release of the library in use: `MAJOR.MINOR.PATCH`.
const char *ambi_version(void);

// ---- Errors and diagnostics ----

typedef enum ambi_status {
    AMBI_OK = 0,
    AMBI_ERROR_COMPILE = 1,     // the source has a mistake, or needs what the target lacks
    AMBI_ERROR_FAULT = 2,       // running code faulted
    AMBI_ERROR_REFUSED = 3,     // a kernel or host function did not run on those arguments
    AMBI_ERROR_USAGE = 4,       // a call broke a rule of this interface
    AMBI_ERROR_NOT_FOUND = 5,   // there is no such entry, test or architecture
    AMBI_ERROR_UNSUPPORTED = 6, // the device cannot do it, or it does not fit the device
    AMBI_ERROR_NO_DEVICE = 7,   // the device, its driver or its compiler is not there
    AMBI_ERROR_DEVICE = 8,      // a driver failed, or the device was lost
    AMBI_ERROR_MEMORY = 9,      // the host or the device is out of memory
    AMBI_ERROR_FILE = 10,       // a file could not be read or written
    AMBI_ERROR_INTERNAL = 11,   // a bug in Ambi
    AMBI_ERROR_INTERRUPTED = 12 // the caller asked for the call to stop
} ambi_status;

typedef enum ambi_severity {
    AMBI_SEVERITY_ERROR = 0,
    AMBI_SEVERITY_WARNING = 1,
    AMBI_SEVERITY_NOTE = 2,
    AMBI_SEVERITY_FAULT = 3
} ambi_severity;

typedef enum ambi_style {
    AMBI_STYLE_PLAIN = 0,
    AMBI_STYLE_COLOR = 1 // with a terminal's escape sequences
} ambi_style;

typedef struct ambi_error ambi_error;
typedef struct ambi_diagnostic ambi_diagnostic;

ambi_status ambi_error_status(const ambi_error *error);
// All its diagnostics, rendered plainly, with no line end after the last. Never NULL.
const char *ambi_error_message(const ambi_error *error);
// The same, in a style.
const char *ambi_error_render(const ambi_error *error, ambi_style style);
// The first of its diagnostics. There is at least one; warnings come after the errors.
const ambi_diagnostic *ambi_error_diagnostics(const ambi_error *error);
ambi_error *ambi_error_retain(ambi_error *error);
void ambi_error_release(ambi_error *error);

// The next in its list, and the first of its notes. NULL if there is none.
const ambi_diagnostic *ambi_diagnostic_next(const ambi_diagnostic *diagnostic);
const ambi_diagnostic *ambi_diagnostic_notes(const ambi_diagnostic *diagnostic);
ambi_severity ambi_diagnostic_severity(const ambi_diagnostic *diagnostic);
// The words alone.
const char *ambi_diagnostic_message(const ambi_diagnostic *diagnostic);
// `file:line:column: severity: message`, the source line, an underline and the notes, with no line
// end after the last. With no place it starts at the severity.
const char *ambi_diagnostic_render(const ambi_diagnostic *diagnostic, ambi_style style);
// Where it points: NULL and zeros if nowhere. The end is just past the last character.
const char *ambi_diagnostic_file(const ambi_diagnostic *diagnostic);
uint32_t ambi_diagnostic_line(const ambi_diagnostic *diagnostic);
uint32_t ambi_diagnostic_column(const ambi_diagnostic *diagnostic);
uint32_t ambi_diagnostic_end_line(const ambi_diagnostic *diagnostic);
uint32_t ambi_diagnostic_end_column(const ambi_diagnostic *diagnostic);

// ---- Options ----

typedef struct ambi_options ambi_options;
typedef struct ambi_import ambi_import;

typedef enum ambi_math {
    AMBI_MATH_PRECISE = 0,
    AMBI_MATH_REPRODUCIBLE = 1,
    AMBI_MATH_FAST = 2
} ambi_math;

// Asked for the file that `import "path"` means in the file named `importer`. It answers with
// ambi_import_provide or ambi_import_refuse; no answer means that there is no such file. It runs
// only during a compilation, on the thread that asked for that.
typedef void ambi_import_callback(void *context, const char *importer, const char *path,
                                  ambi_import *import);

// Both copy what they are given. Files with equal names are one module, whose first bytes count.
void ambi_import_provide(ambi_import *import, const char *name, const void *bytes, size_t size);
void ambi_import_refuse(ambi_import *import, const char *reason);

// New options mean the same as NULL ones: precise math, faults caught, no debug information, and
// imports read from files. A compilation keeps no reference to them.
ambi_status ambi_options_create(ambi_options **options, ambi_error **error);
// An import is looked for beside its importer, and then in these folders, in order.
ambi_status ambi_options_add_include(ambi_options *options, const char *folder, ambi_error **error);
// With a callback, imports never touch the file system.
void ambi_options_set_import_callback(ambi_options *options, ambi_import_callback *callback,
                                      void *context);
void ambi_options_set_math(ambi_options *options, ambi_math math);
void ambi_options_set_unchecked(ambi_options *options, int unchecked);
void ambi_options_set_debug(ambi_options *options, int debug);
ambi_options *ambi_options_retain(ambi_options *options);
void ambi_options_release(ambi_options *options);

// ---- Programs ----

// A checked source with a snapshot of its imports. Its meaning never changes.
typedef struct ambi_program ambi_program;

// These report every error that depends on neither a target nor a compile-time argument. `name`
// stands for the source in messages, and its imports are relative to it.
ambi_status ambi_compile(const char *name, const char *source, const ambi_options *options,
                         ambi_program **program, ambi_error **error);
// The bytes of a file, in UTF-8 or in UTF-16 with a byte-order mark.
ambi_status ambi_compile_bytes(const char *name, const void *bytes, size_t size,
                               const ambi_options *options, ambi_program **program,
                               ambi_error **error);
ambi_status ambi_compile_file(const char *path, const ambi_options *options, ambi_program **program,
                              ambi_error **error);
// The standard library, whose entries are its `pub` kernels and host functions.
ambi_status ambi_compile_std(const ambi_options *options, ambi_program **program,
                             ambi_error **error);
ambi_program *ambi_program_retain(ambi_program *program);
void ambi_program_release(ambi_program *program);

// The first of its warnings, or NULL.
const ambi_diagnostic *ambi_program_warnings(const ambi_program *program);

// Its files, the main one first, without those of the standard library. A file's text is UTF-8 with
// LF line ends, however it was saved, except that the bytes of a comment are kept as they were.
size_t ambi_program_file_count(const ambi_program *program);
const char *ambi_program_file_name(const ambi_program *program, size_t file);
const char *ambi_program_file_text(const ambi_program *program, size_t file);
// Each `import "path"` of a file, and which of the program's files it found.
size_t ambi_program_import_count(const ambi_program *program, size_t file);
const char *ambi_program_import_path(const ambi_program *program, size_t file, size_t import);
size_t ambi_program_import_file(const ambi_program *program, size_t file, size_t import);

// ---- Entries and tests, as they are declared ----

typedef struct ambi_declaration ambi_declaration;

typedef enum ambi_declaration_kind {
    AMBI_DECLARATION_KERNEL = 1,
    AMBI_DECLARATION_HOST_FN = 2,
    AMBI_DECLARATION_TEST = 3
} ambi_declaration_kind;

typedef enum ambi_generic_kind {
    AMBI_GENERIC_TYPE = 1,
    AMBI_GENERIC_VALUE = 2, // an integer or a bool
    AMBI_GENERIC_FN = 3
} ambi_generic_kind;

typedef enum ambi_mode {
    AMBI_MODE_VALUE = 0,
    AMBI_MODE_IN = 1,
    AMBI_MODE_OUT = 2,
    AMBI_MODE_INOUT = 3
} ambi_mode;

// In the order of the source.
size_t ambi_program_entry_count(const ambi_program *program);
const ambi_declaration *ambi_program_entry(const ambi_program *program, size_t index);
size_t ambi_program_test_count(const ambi_program *program);
const ambi_declaration *ambi_program_test(const ambi_program *program, size_t index);
// By its name, after which any compile-time arguments are ignored. NULL if there is none.
const ambi_declaration *ambi_program_find_entry(const ambi_program *program, const char *entry);

ambi_declaration_kind ambi_declaration_get_kind(const ambi_declaration *declaration);
const char *ambi_declaration_name(const ambi_declaration *declaration);
// Its `///` comment without the slashes, or NULL.
const char *ambi_declaration_doc(const ambi_declaration *declaration);
const char *ambi_declaration_file(const ambi_declaration *declaration);
uint32_t ambi_declaration_line(const ambi_declaration *declaration);
uint32_t ambi_declaration_column(const ambi_declaration *declaration);
// The text of a test's @faults, or NULL.
const char *ambi_declaration_faults(const ambi_declaration *declaration);

// Whether one of its compile-time parameters has no default.
int ambi_declaration_needs_generics(const ambi_declaration *declaration);
// Its compile-time parameters. The constraint (`number`, `i32`, `fn`) and the default, which is
// NULL if there is none, are source text.
size_t ambi_declaration_generic_count(const ambi_declaration *declaration);
const char *ambi_declaration_generic_name(const ambi_declaration *declaration, size_t index);
ambi_generic_kind ambi_declaration_generic_kind(const ambi_declaration *declaration, size_t index);
const char *ambi_declaration_generic_constraint(const ambi_declaration *declaration, size_t index);
const char *ambi_declaration_generic_default(const ambi_declaration *declaration, size_t index);

// A host function's returned value is one more `out` parameter, named `result`. The type is source
// text: `T[m, n]`.
size_t ambi_declaration_parameter_count(const ambi_declaration *declaration);
const char *ambi_declaration_parameter_name(const ambi_declaration *declaration, size_t index);
ambi_mode ambi_declaration_parameter_mode(const ambi_declaration *declaration, size_t index);
const char *ambi_declaration_parameter_type(const ambi_declaration *declaration, size_t index);

// ---- Targets ----

// A description of the devices that code is checked and generated for.
typedef struct ambi_target ambi_target;

typedef enum ambi_dialect {
    AMBI_DIALECT_CUDA = 1,
    AMBI_DIALECT_OPENCL = 2,
    AMBI_DIALECT_HIP = 3,
    AMBI_DIALECT_C = 4
} ambi_dialect;

typedef enum ambi_target_property {
    AMBI_TARGET_WARP = 1,           // a power of two up to 64; 32 with CUDA's or PTX's warps
    AMBI_TARGET_WARP_STYLE = 2,     // an ambi_warp_style
    AMBI_TARGET_MAX_THREADS = 3,    // in a group
    AMBI_TARGET_SHARED_BYTES = 4,   // of a group
    AMBI_TARGET_ARGUMENT_BYTES = 5, // of a kernel's arguments
    AMBI_TARGET_NVIDIA_SM = 6,      // 90 for sm_90; 0 for other makers' devices
    // The rest are 0 or 1.
    AMBI_TARGET_IS_CPU = 7,
    AMBI_TARGET_DEVICE_SYNC = 8,
    AMBI_TARGET_HAS_F64 = 9,
    AMBI_TARGET_HAS_ATOMICS64 = 10,
    AMBI_TARGET_HAS_SUBNORMALS = 11,        // in f32
    AMBI_TARGET_HAS_EXACT_DIVISION = 12,    // and square root, in f32
    AMBI_TARGET_HAS_EXTENDED_ATOMICS64 = 13 // else a loop stands for atomic_min and its kin
} ambi_target_property;

// How warp operations are spelt.
typedef enum ambi_warp_style {
    AMBI_WARP_NONE = 0, // OpenCL or HIP, with a warp of 1
    AMBI_WARP_CUDA = 1,
    AMBI_WARP_PTX = 2, // NVIDIA's OpenCL
    AMBI_WARP_AMD = 3,
    AMBI_WARP_INTEL = 4
} ambi_warp_style;

// `arch` is a name such as `sm_90`, in CUDA or OpenCL, or `gfx90a`, in HIP or OpenCL; or NULL for
// the most portable target. C takes none.
ambi_status ambi_target_create(ambi_dialect dialect, const char *arch, ambi_target **target,
                               ambi_error **error);
// Properties may be set in any order. That they agree is checked when the target is used.
ambi_status ambi_target_set(ambi_target *target, ambi_target_property property, uint64_t value,
                            ambi_error **error);
uint64_t ambi_target_get(const ambi_target *target, ambi_target_property property);
ambi_target *ambi_target_retain(ambi_target *target);
void ambi_target_release(ambi_target *target);

// ---- Checking for a target ----

typedef struct ambi_report ambi_report;

// Checks each declaration of the main file that needs no compile-time argument, tests included. A
// kernel that is right, but needs more than the target has, gets a warning. `report` may be NULL.
ambi_status ambi_check(const ambi_program *program, const ambi_target *target, ambi_report **report,
                       ambi_error **error);
// The first warning that the program itself does not have, or NULL.
const ambi_diagnostic *ambi_report_warnings(const ambi_report *report);
ambi_report *ambi_report_retain(ambi_report *report);
void ambi_report_release(ambi_report *report);

// ---- Emitting ----

// One standalone source file, and what there is to know of it.
typedef struct ambi_output ambi_output;

// What the caller promises of every launch. With none, the code is right for any arguments.
typedef enum ambi_assumption {
    // Each view has fewer than 2^30 elements and, at rank 2 or more, no dimension above 2^29; each
    // axis' ends are within 2^30 of zero and of each other; and no dimension of the grid needs more
    // groups than its `limit` in the reflection.
    AMBI_ASSUME_SMALL = 1 << 0,
    AMBI_ASSUME_ALIGNED = 1 << 1, // each view starts at a multiple of 16 bytes
    // That, and each view of rank 2 or more has a last dimension that is a multiple of 16.
    AMBI_ASSUME_EVEN_ROWS = 1 << 2,
    AMBI_ASSUME_DISTINCT = 1 << 3, // no @in_place pair is the same view
    // Each view that is written lies in the GPU's own coarse-grained memory, as hipMalloc gives.
    AMBI_ASSUME_DEVICE_MEMORY = 1 << 4
} ambi_assumption;

// An entry is spelt as the main file would: `saxpy`, `transpose[f32, TILE = 16]`. A host function
// stands for the kernels that it launches with constant compile-time arguments, and it is an
// error if its other launches are all there is. No entries means
// every kernel that needs no compile-time argument. `assumptions` are ambi_assumption flags.
ambi_status ambi_emit(const ambi_program *program, const ambi_target *target,
                      const char *const *entries, size_t entry_count, uint32_t assumptions,
                      ambi_output **output, ambi_error **error);
// The same, but each view parameter that has one of these names takes a stride for each dimension.
// It is an error if none has a name, or if one that has it is dense.
ambi_status ambi_emit_strided(const ambi_program *program, const ambi_target *target,
                              const char *const *entries, size_t entry_count, uint32_t assumptions,
                              const char *const *strided, size_t strided_count,
                              ambi_output **output, ambi_error **error);
ambi_output *ambi_output_retain(ambi_output *output);
void ambi_output_release(ambi_output *output);

const char *ambi_output_text(const ambi_output *output);
size_t ambi_output_length(const ambi_output *output);
// The versioned JSON that tells a host how to launch the kernels without Ambi.
const char *ambi_output_reflection(const ambi_output *output);
// Each kernel once, in the order asked for: its spelling in Ambi, and its name in the text.
size_t ambi_output_kernel_count(const ambi_output *output);
const char *ambi_output_kernel_entry(const ambi_output *output, size_t index);
const char *ambi_output_kernel_symbol(const ambi_output *output, size_t index);
// What the vendor's compiler must be given.
size_t ambi_output_flag_count(const ambi_output *output);
const char *ambi_output_flag(const ambi_output *output, size_t index);
// Where a line of the text came from. NULL and zeros for a line that came from nowhere.
const char *ambi_output_source_file(const ambi_output *output, uint32_t line);
uint32_t ambi_output_source_line(const ambi_output *output, uint32_t line);
uint32_t ambi_output_source_column(const ambi_output *output, uint32_t line);
// The first of a list of notes, one at each place that is still checked at run time; or NULL.
const ambi_diagnostic *ambi_output_checks(const ambi_output *output);
// Likewise, of what the optimizer did with each kernel and why it did not do more. Their words may
// change between releases.
const ambi_diagnostic *ambi_output_remarks(const ambi_output *output);

// ---- Signatures and types ----

// The parameters of an entry whose compile-time arguments are settled.
typedef struct ambi_signature ambi_signature;
// Its layout is that of the obvious C declaration, on every target and on the host.
typedef struct ambi_type ambi_type;

typedef enum ambi_kind {
    AMBI_NONE = 0,
    AMBI_BOOL = 1,
    AMBI_I8 = 2,
    AMBI_I16 = 3,
    AMBI_I32 = 4,
    AMBI_I64 = 5,
    AMBI_U8 = 6,
    AMBI_U16 = 7,
    AMBI_U32 = 8,
    AMBI_U64 = 9,
    AMBI_F16 = 10,
    AMBI_BF16 = 11,
    AMBI_F32 = 12,
    AMBI_F64 = 13,
    AMBI_VECTOR = 14,
    AMBI_ARRAY = 15, // `f32[2, 3]` is an array of 2 arrays of 3
    AMBI_STRUCT = 16,
    AMBI_F8E4M3 = 17, // scalars too
    AMBI_F8E5M2 = 18
} ambi_kind;

// A signature is the same on every target, but the entry's body is checked too: for `target`, or
// if that is NULL for the `sim` device.
ambi_status ambi_reflect(const ambi_program *program, const ambi_target *target, const char *entry,
                         ambi_signature **signature, ambi_error **error);
ambi_signature *ambi_signature_retain(ambi_signature *signature);
void ambi_signature_release(ambi_signature *signature);

// With all its compile-time arguments: `transpose[f32, 32]`.
const char *ambi_signature_entry(const ambi_signature *signature);
// A host function's returned value is one more `out` parameter, of rank 0, named `result`.
size_t ambi_signature_parameter_count(const ambi_signature *signature);
const char *ambi_signature_parameter_name(const ambi_signature *signature, size_t index);
ambi_mode ambi_signature_parameter_mode(const ambi_signature *signature, size_t index);
// Of a value, or of a view's elements.
const ambi_type *ambi_signature_parameter_type(const ambi_signature *signature, size_t index);
// 0 for a value.
size_t ambi_signature_parameter_rank(const ambi_signature *signature, size_t index);

typedef enum ambi_parameter_flag {
    AMBI_LEADING_AXES = 1, // its first dimension is written `...name`
    AMBI_DENSE = 2,        // an argument that is not contiguous is copied for it
} ambi_parameter_flag;

uint32_t ambi_signature_parameter_flags(const ambi_signature *signature, size_t index);
// One dimension of a parameter: its source text (`n - k + 1`), the index of the size that it is or
// else -1, and its value if it is a constant or else -1.
const char *ambi_signature_dimension_text(const ambi_signature *signature, size_t index,
                                          size_t dimension);
int64_t ambi_signature_dimension_size(const ambi_signature *signature, size_t index,
                                      size_t dimension);
int64_t ambi_signature_dimension_constant(const ambi_signature *signature, size_t index,
                                          size_t dimension);
size_t ambi_signature_size_count(const ambi_signature *signature);
const char *ambi_signature_size_name(const ambi_signature *signature, size_t index);

ambi_kind ambi_type_kind(const ambi_type *type);
// `f32`, `f32x3`, `Pair[f32, i32]`; NULL for an array.
const char *ambi_type_name(const ambi_type *type);
// In bytes.
size_t ambi_type_size(const ambi_type *type);
size_t ambi_type_alignment(const ambi_type *type);
// A vector's lanes, an array's elements or a struct's fields. Only a field has a name.
size_t ambi_type_part_count(const ambi_type *type);
const ambi_type *ambi_type_part(const ambi_type *type, size_t index);
size_t ambi_type_part_offset(const ambi_type *type, size_t index);
const char *ambi_type_part_name(const ambi_type *type, size_t index);

#ifdef __cplusplus
}
#endif

#endif
