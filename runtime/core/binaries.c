// Kernels built ahead of time, and attached to a program.
//
// The stored form is MAGIC, the arch in ARCH_BYTES, some records, and a digest of all that. A
// record is the digest of a build request, a little-endian u64 size, and a binary padded to 8
// bytes. So a binary is used only where the very same text would have been compiled.
#include "core/binaries.h"

#include "core/bytes.h"
#include "core/digest.h"
#include "core/view_copy.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char MAGIC[8] = {'A', 'M', 'B', 'I', 'B', 'I', 'N', '1'}; // the last is the version

enum {
    ARCH_BYTES = 32,
    SIZE_BYTES = 8,
    HEAD_BYTES = sizeof MAGIC + ARCH_BYTES,
    RECORD_HEAD_BYTES = DIGEST_BYTES + SIZE_BYTES,
};

Variant binaries_variant(const IrFunction *kernel, size_t index) {
    static const Variant LADDER[AHEAD_VARIANT_COUNT] = {
        VARIANT_SMALL | VARIANT_ALIGNED | VARIANT_EVEN_ROWS | VARIANT_DISTINCT,
        VARIANT_SMALL | VARIANT_ALIGNED | VARIANT_DISTINCT,
        VARIANT_SMALL | VARIANT_ALIGNED,
        VARIANT_SMALL,
        VARIANT_REMOTE,
    };
    return kernel->in_place.count ? LADDER[index] : LADDER[index] & ~(Variant)VARIANT_DISTINCT;
}

static bool digest_request(const BuildRequest *request, uint8_t digest[DIGEST_BYTES]) {
    Text key = {0};
    for (const char *const *flag = request->flags; *flag; flag++)
        text_append(&key, *flag, strlen(*flag) + 1);
    text_append(&key, request->text, request->length);
    const bool is_whole = !key.failed;
    if (is_whole)
        digest_compute(key.data, key.length, digest);
    text_free(&key);
    return is_whole;
}

static uint64_t record_size(const uint8_t *record) {
    uint64_t size = 0;
    for (int i = 0; i < SIZE_BYTES; i++)
        size |= (uint64_t)record[DIGEST_BYTES + i] << 8 * i;
    return size;
}

static uint64_t padded(uint64_t size) {
    return (size + SIZE_BYTES - 1) / SIZE_BYTES * SIZE_BYTES;
}

// ---- Attaching

typedef struct Bundle {
    struct Bundle *next;
    size_t size; // without the last digest
    uint8_t bytes[];
} Bundle;

typedef struct {
    ApiAttachment attachment;
    _Atomic(Bundle *) first;
} Bundles;

static void free_bundles(ApiAttachment *attachment) {
    for (Bundle *bundle = atomic_load(&((Bundles *)attachment)->first), *next; bundle;
         bundle = next) {
        next = bundle->next;
        free(bundle);
    }
    free(attachment);
}

static Bundles *bundles_for(const ambi_program *program) {
    Bundles *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return NULL;
    fresh->attachment.release = free_bundles;
    Bundles *attached = (Bundles *)api_program_attach(program, &fresh->attachment);
    if (attached != fresh)
        free(fresh);
    return attached;
}

static bool is_intact(const uint8_t *bytes, size_t size) {
    if (size < HEAD_BYTES + DIGEST_BYTES || bytes[HEAD_BYTES - 1] != 0)
        return false;
    const size_t end = size - DIGEST_BYTES;
    uint8_t digest[DIGEST_BYTES];
    digest_compute(bytes, end, digest);
    size_t at = HEAD_BYTES;
    while (at + RECORD_HEAD_BYTES <= end && record_size(bytes + at) <= end)
        at += RECORD_HEAD_BYTES + padded(record_size(bytes + at));
    return at == end && memcmp(digest, bytes + end, DIGEST_BYTES) == 0;
}

ambi_status ambi_binaries_attach(ambi_program *program, const void *binaries, size_t size,
                                 ambi_error **error) {
    if (!program || !binaries)
        return fail_null(error, program ? "the pointer to the binaries" : "the program");
    if (size < sizeof MAGIC || memcmp(binaries, MAGIC, sizeof MAGIC) != 0)
        return api_fail(error, AMBI_ERROR_USAGE,
                        "these are not binaries in a format that this version of Ambi reads");
    if (!is_intact(binaries, size))
        return api_fail(error, AMBI_ERROR_USAGE, "the binaries are damaged or cut short");
    Bundles *bundles = bundles_for(program);
    Bundle *bundle = bundles ? malloc(sizeof *bundle + size) : NULL;
    if (!bundle)
        return api_fail_memory(error);
    bundle->size = size - DIGEST_BYTES;
    memcpy(bundle->bytes, binaries, size);
    bundle->next = atomic_load(&bundles->first);
    while (!atomic_compare_exchange_weak(&bundles->first, &bundle->next, bundle))
        continue;
    return AMBI_OK;
}

static const Bundle *with_arch(const Bundle *bundle, const char *arch) {
    while (bundle && strcmp((const char *)bundle->bytes + sizeof MAGIC, arch) != 0)
        bundle = bundle->next;
    return bundle;
}

static const Bundle *first_with_arch(const ambi_program *program, const char *arch) {
    Bundles *bundles = (Bundles *)api_program_attachment(program);
    return bundles ? with_arch(atomic_load(&bundles->first), arch) : NULL;
}

bool binaries_has_arch(const ambi_program *program, const char *arch) {
    return first_with_arch(program, arch);
}

bool binaries_serve(const Plan *plan) {
    const Backend *backend = plan->device->backend;
    const char *arch = backend->compile ? plan->device->info.description.arch : NULL;
    while (arch && !binaries_has_arch(plan->program, arch))
        arch = backend->older_arch ? backend->older_arch(arch) : NULL;
    return arch;
}

const void *binaries_find(const ambi_program *program, const char *arch,
                          const BuildRequest *request, size_t *size) {
    uint8_t digest[DIGEST_BYTES];
    if (!digest_request(request, digest))
        return NULL;
    for (const Bundle *bundle = first_with_arch(program, arch); bundle;
         bundle = with_arch(bundle->next, arch)) {
        for (size_t at = HEAD_BYTES; at < bundle->size; at += RECORD_HEAD_BYTES + padded(*size)) {
            *size = record_size(bundle->bytes + at);
            if (memcmp(bundle->bytes + at, digest, DIGEST_BYTES) == 0)
                return bundle->bytes + at + RECORD_HEAD_BYTES;
        }
    }
    return NULL;
}

// ---- Building

typedef struct {
    const ambi_program *program;
    const Backend *backend;
    const char *compiler;
    char arch[ARCH_BYTES]; // as a device names itself: `sm_90`, and never `sm_90a`
    const char *const *entries;
    size_t entry_count;
    Target target;
    Session session;
    KernelSet kernels;
    uint32_t own_count; // the rest of them pack strided arguments, and have one variant
    Text out;
} Ahead;

// The launch may be deep in a library, so the user's own entry is named too.
static void refuse_unsettled(Session *session, const Ahead *ahead) {
    const KernelSet *kernels = &ahead->kernels;
    Diagnostic *error = report_error(session, kernels->unsettled->span,
                                     "this launch cannot be built ahead of time, since a "
                                     "compile-time argument is known only at run time");
    report_note(session, error, kernels->unsettled_entry->span,
                "so `%s` needs %s where it runs; to build the other entries ahead, name them",
                kernels->unsettled_entry->spelling, ahead->compiler);
}

static void find_kernels(Session *session, void *context) {
    Ahead *ahead = context;
    Checker *checker = checker_create(session, api_program_syntax(ahead->program), &ahead->target,
                                      api_program_options(ahead->program));
    for (size_t i = 0; i < ahead->entry_count; i++)
        api_add_kernels(session, checker, ahead->entries[i], &ahead->kernels);
    for (size_t i = 0; !ahead->entry_count && i < ambi_program_entry_count(ahead->program); i++) {
        const ambi_declaration *declaration = ambi_program_entry(ahead->program, i);
        if (!ambi_declaration_needs_generics(declaration))
            api_add_kernels(session, checker, ambi_declaration_name(declaration), &ahead->kernels);
    }
    if (ahead->kernels.unsettled)
        refuse_unsettled(session, ahead);
    api_tile_reductions(session, &ahead->target, api_program_options(ahead->program),
                        &ahead->kernels.list);
    for (uint32_t i = ahead->kernels.list.count; i-- > 0;) {
        IrFunction *twin = ahead->kernels.list.items[i]->with_tensor_maps;
        if (twin)
            PUSH(session, ahead->kernels.list, twin);
    }
    ahead->own_count = ahead->kernels.list.count;
    for (IrFunction *copy;
         (copy = view_copy_kernel(session, ahead->kernels.list.count - ahead->own_count));)
        PUSH(session, ahead->kernels.list, copy);
}

static void append_padded(Text *out, const void *bytes, size_t size, size_t room) {
    text_append(out, bytes, size);
    for (; size < room; size++)
        text_put_char(out, '\0');
}

static ambi_status append_record(Ahead *ahead, const Translation *translation,
                                 const uint8_t digest[DIGEST_BYTES], ambi_error **error) {
    Text binary = {0};
    BackendError cause = {0};
    const bool built = ahead->backend->compile(ahead->arch, &translation->request, &binary, &cause);
    text_append(&ahead->out, (const char *)digest, DIGEST_BYTES);
    for (int i = 0; i < SIZE_BYTES; i++)
        text_put_char(&ahead->out, (char)((uint64_t)binary.length >> 8 * i));
    append_padded(&ahead->out, binary.data, binary.length, padded(binary.length));
    ahead->out.failed |= binary.failed;
    text_free(&binary);
    return built ? AMBI_OK : translation_fail(translation, &cause, error);
}

// Variants often come out alike, and are then stored once.
static ambi_status append_kernel(Ahead *ahead, Session *session, const IrFunction *kernel,
                                 size_t first_variant, ambi_error **error) {
    uint8_t digests[AHEAD_VARIANT_COUNT][DIGEST_BYTES];
    for (size_t i = first_variant; i < AHEAD_VARIANT_COUNT; i++) {
        Translation translation = {.program = ahead->program,
                                   .kernel = kernel,
                                   .target = &ahead->target,
                                   .variant = binaries_variant(kernel, i)};
        TRY(translation_run(session, &translation, error));
        if (!digest_request(&translation.request, digests[i]))
            return api_fail_memory(error);
        size_t first_alike = first_variant;
        while (memcmp(digests[first_alike], digests[i], DIGEST_BYTES) != 0)
            first_alike++;
        if (first_alike == i)
            TRY(append_record(ahead, &translation, digests[i], error));
    }
    return AMBI_OK;
}

static ambi_status build_bundle(Ahead *ahead, ambi_bytes **binaries, ambi_error **error) {
    if (!session_run_deep(&ahead->session, find_kernels, ahead))
        return api_fail_session(error, AMBI_ERROR_COMPILE, &ahead->session);
    text_append(&ahead->out, MAGIC, sizeof MAGIC);
    text_append(&ahead->out, ahead->arch, sizeof ahead->arch);
    for (uint32_t i = 0; i < ahead->kernels.list.count; i++) {
        Session session = {0};
        const ambi_status status =
            append_kernel(ahead, &session, ahead->kernels.list.items[i],
                          i < ahead->own_count ? 0 : AHEAD_VARIANT_COUNT - 1, error);
        session_free(&session);
        TRY(status);
    }
    uint8_t digest[DIGEST_BYTES];
    digest_compute(text_string(&ahead->out), ahead->out.length, digest);
    text_append(&ahead->out, (const char *)digest, sizeof digest);
    return bytes_from_text(&ahead->out, binaries, error);
}

static bool choose_target(Ahead *ahead, const char *arch) {
    if (target_named(DIALECT_CUDA, arch, &ahead->target)) {
        ahead->backend = &cuda_backend;
        ahead->compiler = "NVRTC";
        (void)snprintf(ahead->arch, ARCH_BYTES, "sm_%u", (unsigned)ahead->target.nvidia_sm);
    } else if (target_named(DIALECT_HIP, arch, &ahead->target)) {
        ahead->backend = &hip_backend;
        ahead->compiler = "hiprtc";
        (void)snprintf(ahead->arch, ARCH_BYTES, "gfx%x", (unsigned)ahead->target.amd_gfx);
    } else if (cpu_is_arch(arch) && target_named(DIALECT_C, NULL, &ahead->target)) {
        ahead->backend = &cpu_backend;
        ahead->compiler = "a C compiler";
        (void)snprintf(ahead->arch, ARCH_BYTES, "%s", arch);
    }
    return ahead->backend;
}

ambi_status ambi_binaries_build(const ambi_program *program, const char *arch,
                                const char *const *entries, size_t count, ambi_bytes **binaries,
                                ambi_error **error) {
    if (!binaries)
        return fail_null(error, "the place for the binaries");
    *binaries = NULL;
    if (!program || !arch)
        return fail_null(error, program ? "the arch" : "the program");
    for (size_t i = 0; i < count; i++)
        TRY(entries && entries[i] ? api_require_entry(program, entries[i], error)
                                  : fail_null(error, "an entry"));
    DEFAULT_FLOATS(floats);
    Ahead ahead = {.program = program, .entries = entries, .entry_count = count};
    if (!choose_target(&ahead, arch))
        return api_fail(
            error, AMBI_ERROR_NOT_FOUND,
            "`%s` is not a CUDA architecture, such as `sm_90`, one of HIP's, such as `gfx90a`, "
            "or one of `cpu`'s: `x86-64`, `x86-64-v2` to `x86-64-v4`, or `armv8-a`",
            arch);
    const ambi_status status = build_bundle(&ahead, binaries, error);
    text_free(&ahead.out);
    session_free(&ahead.session);
    return status;
}
