// The disk cache: a folder with one file for each binary, named after the digest of its key.
//
// Drivers crash on a damaged binary, so an entry carries the digest of its contents. It is written
// under another name and renamed, so processes need no lock, and a killed one leaves only a draft.
#include "core/cache.h"

#include "api/for_runtime.h"
#include "core/digest.h"
#include "core/handle.h"
#include "os/files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define ENTRY_FORMAT "ambi cache 1\n"
#define ENTRY_SUFFIX ".ambi-cache"
#define DRAFT_SUFFIX ".XXXXXX"

enum {
    CACHE_CAPACITY = 256 << 20,
    LARGEST_ENTRY = CACHE_CAPACITY / 4,
    BYTES_BETWEEN_TRIMS = CACHE_CAPACITY / 64,
    DISK_BLOCK = 4096,
    HOUR_SECONDS = 3600,
    KEY_DIGITS = 2 * DIGEST_BYTES,
    ENTRY_NAME_LENGTH = KEY_DIGITS + sizeof ENTRY_SUFFIX - 1,
    DRAFT_NAME_LENGTH = ENTRY_NAME_LENGTH + sizeof DRAFT_SUFFIX - 1,
};

// The binary follows.
typedef struct {
    char format[16];
    uint8_t key[DIGEST_BYTES];
    uint8_t contents[DIGEST_BYTES];
} EntryHeader;

// Where one request's entry is, or would be.
typedef struct {
    uint8_t key[DIGEST_BYTES];
    Text folder, path;
} CacheSlot;

typedef struct {
    char name[DRAFT_NAME_LENGTH + 1];
    bool is_draft;
    uint64_t bytes;
    int64_t last_used;
} CacheFile;

typedef struct {
    const char *folder;
    CacheFile *files;
    size_t count, capacity;
} CacheListing;

static const char *setting(const char *name) {
    const char *value = os_setting(name);
    return value && *value ? value : NULL;
}

static bool put_folder(Text *path) {
    const char *chosen = setting("AMBI_CACHE_DIR");
    if (chosen)
        text_put(path, chosen);
    return (chosen || os_put_cache_folder(path)) && !path->failed;
}

bool cache_directory(Text *path) {
    const char *mode = setting("AMBI_CACHE");
    return !(mode && strcmp(mode, "off") == 0) && put_folder(path);
}

static bool is_cache_file(const char *name) {
    const size_t length = strlen(name);
    return (length == ENTRY_NAME_LENGTH || length == DRAFT_NAME_LENGTH) &&
           strspn(name, "0123456789abcdef") == KEY_DIGITS &&
           strncmp(name + KEY_DIGITS, ENTRY_SUFFIX, strlen(ENTRY_SUFFIX)) == 0;
}

static bool path_in(const CacheListing *listing, const char *name, char path[OS_PATH_BYTES]) {
    return snprintf(path, OS_PATH_BYTES, "%s/%s", listing->folder, name) < OS_PATH_BYTES;
}

static int list_file(const char *name, void *context) {
    CacheListing *listing = context;
    char path[OS_PATH_BYTES];
    OsFileStatus status;
    if (!is_cache_file(name) || !path_in(listing, name, path) || !os_is_own_file(path, &status))
        return 0;
    CacheFile *files = heap_grow(listing->files, listing->count, &listing->capacity, sizeof *files);
    if (!files)
        return ENOMEM;
    listing->files = files;
    CacheFile *file = &listing->files[listing->count++];
    *file = (CacheFile){.is_draft = strlen(name) == DRAFT_NAME_LENGTH,
                        .bytes = status.bytes,
                        .last_used = status.modified};
    memcpy(file->name, name, strlen(name) + 1);
    return 0;
}

// A folder that does not exist is empty. On failure errno says why. Free the files either way.
static bool list_cache(const char *path, CacheListing *listing) {
    listing->folder = path;
    errno = os_list_folder(path, list_file, listing);
    return !errno || errno == ENOENT;
}

static bool remove_listed(const CacheListing *listing, const CacheFile *file) {
    char path[OS_PATH_BYTES];
    errno = path_in(listing, file->name, path) ? os_remove(path) : ENAMETOOLONG;
    return !errno || errno == ENOENT;
}

static int newest_first(const void *left, const void *right) {
    const CacheFile *a = left, *b = right;
    return (a->last_used < b->last_used) - (a->last_used > b->last_used);
}

static uint64_t bytes_on_disk(uint64_t bytes) {
    return (bytes + DISK_BLOCK - 1) / DISK_BLOCK * DISK_BLOCK;
}

// Removes the least recently used entries beyond the capacity, and the drafts of dead processes.
static void trim_cache(const char *path) {
    CacheListing listing = {0};
    if (list_cache(path, &listing) && listing.count) {
        qsort(listing.files, listing.count, sizeof *listing.files, newest_first);
        const time_t an_hour_ago = time(NULL) - HOUR_SECONDS;
        uint64_t total = 0;
        for (size_t i = 0; i < listing.count; i++) {
            const CacheFile *file = &listing.files[i];
            total += file->is_draft ? 0 : bytes_on_disk(file->bytes);
            if (file->is_draft ? file->last_used < an_hour_ago : total > CACHE_CAPACITY)
                remove_listed(&listing, file);
        }
    }
    free(listing.files);
}

// Listing the folder at every store would make filling it quadratic. The key serves as a die, so
// that a trim comes once in BYTES_BETWEEN_TRIMS on average, with no count shared by processes.
static bool is_time_to_trim(const CacheSlot *slot, size_t stored_bytes) {
    uint32_t roll;
    memcpy(&roll, slot->key, sizeof roll);
    return roll % BYTES_BETWEEN_TRIMS < bytes_on_disk(stored_bytes);
}

static bool compute_key(BackendDevice *device, const BuildRequest *request,
                        uint8_t key[DIGEST_BYTES]) {
    Text material = {0};
    text_format(&material, ENTRY_FORMAT "%s\n", device->backend->name);
    device->backend->build_identity(device, &material);
    text_put_char(&material, '\0');
    for (const char *const *flag = request->flags; flag && *flag; flag++)
        text_format(&material, "%zu:%s", strlen(*flag), *flag);
    text_put_char(&material, '\0');
    text_append(&material, request->text, request->length);
    const bool is_whole = !material.failed;
    if (is_whole)
        digest_compute(material.data, material.length, key);
    text_free(&material);
    return is_whole;
}

static bool find_slot(BackendDevice *device, const BuildRequest *request, CacheSlot *slot) {
    if (!cache_directory(&slot->folder) || !compute_key(device, request, slot->key))
        return false;
    text_format(&slot->path, "%s/", slot->folder.data);
    for (int i = 0; i < DIGEST_BYTES; i++)
        text_format(&slot->path, "%02x", slot->key[i]);
    text_put(&slot->path, ENTRY_SUFFIX);
    return !slot->path.failed;
}

static EntryHeader entry_header(const CacheSlot *slot, const void *binary, size_t size) {
    EntryHeader header = {.format = ENTRY_FORMAT};
    memcpy(header.key, slot->key, DIGEST_BYTES);
    digest_compute(binary, size, header.contents);
    return header;
}

// The whole entry, on the heap, or NULL if it is damaged.
static EntryHeader *read_entry(int file, uint64_t bytes, const CacheSlot *slot,
                               size_t *binary_size) {
    if (bytes <= sizeof(EntryHeader) || bytes > LARGEST_ENTRY)
        return NULL;
    *binary_size = bytes - sizeof(EntryHeader);
    EntryHeader *entry = malloc(bytes);
    size_t count = 0;
    if (entry && !os_read(file, entry, bytes, &count) && count == bytes) {
        const EntryHeader expected = entry_header(slot, entry + 1, *binary_size);
        if (memcmp(entry, &expected, sizeof expected) == 0)
            return entry;
    }
    free(entry);
    return NULL;
}

static bool load_entry(const CacheSlot *slot, BackendDevice *device, const BuildRequest *request,
                       BackendModule **module) {
    int file;
    OsFileStatus status;
    // Anyone else's file could hold any code, and a CPU device would run it in this process.
    if (!os_open_trusted(slot->path.data, &file, &status))
        return false;
    size_t size = 0;
    EntryHeader *entry = read_entry(file, status.bytes, slot, &size);
    BackendError ignored = {0};
    const bool loaded =
        entry && device->backend->load(device, request, entry + 1, size, module, &ignored);
    if (loaded)
        os_touch(file);
    backend_error_free(&ignored);
    free(entry);
    os_close(file);
    return loaded;
}

static void make_folders(char *path) {
    for (char *at = path; (at = strpbrk(at + 1, OS_SEPARATORS));) {
        const char separator = *at;
        *at = '\0';
        os_make_private_folder(path);
        *at = separator;
    }
    os_make_private_folder(path);
}

static void publish_entry(const CacheSlot *slot, const Text *binary, char *draft) {
    int file;
    if (os_create_unique(draft, &file))
        return;
    const EntryHeader header = entry_header(slot, binary->data, binary->length);
    const bool written =
        !os_write(file, &header, sizeof header) && !os_write(file, binary->data, binary->length);
    if (os_close(file) || !written || os_rename(draft, slot->path.data))
        os_remove(draft);
}

static void store_entry(CacheSlot *slot, const Text *binary) {
    const size_t bytes = sizeof(EntryHeader) + binary->length;
    if (binary->failed || !binary->length || bytes > LARGEST_ENTRY || !os_allows_size(bytes))
        return;
    if (!os_exists(slot->folder.data))
        make_folders(slot->folder.data);
    Text draft = {0};
    text_format(&draft, "%s" DRAFT_SUFFIX, slot->path.data);
    if (!draft.failed)
        publish_entry(slot, binary, draft.data);
    text_free(&draft);
    if (is_time_to_trim(slot, bytes))
        trim_cache(slot->folder.data);
}

bool cache_build(BackendDevice *device, const BuildRequest *request, BackendModule **module,
                 bool *was_cached, BackendError *error) {
    CacheSlot slot = {0};
    Text binary = {0};
    const bool has_slot = find_slot(device, request, &slot);
    *was_cached = has_slot && load_entry(&slot, device, request, module);
    const bool built = !*was_cached && device->backend->build(device, request, module,
                                                              has_slot ? &binary : NULL, error);
    if (built && has_slot)
        store_entry(&slot, &binary);
    text_free(&binary);
    text_free(&slot.folder);
    text_free(&slot.path);
    return built || *was_cached;
}

static bool fail_on_folder(BackendError *error, const char *verb, const Text *path) {
    const int cause = errno;
    return backend_fail(error, cause == ENOMEM ? BACKEND_OUT_OF_MEMORY : BACKEND_FAILED,
                        "cannot %s the cache in %s: %s", verb, text_string(path),
                        api_file_problem(cause).words);
}

// Measuring and clearing work on the folder even while the cache is off.
static bool list_own_cache(Text *path, CacheListing *listing, BackendError *error) {
    if (!put_folder(path))
        return !path->failed || backend_fail(error, BACKEND_OUT_OF_MEMORY, "out of memory");
    return list_cache(path->data, listing) || fail_on_folder(error, "read", path);
}

bool cache_measure(uint64_t *entries, uint64_t *bytes, BackendError *error) {
    Text path = {0};
    CacheListing listing = {0};
    const bool listed = list_own_cache(&path, &listing, error);
    *entries = *bytes = 0;
    for (size_t i = 0; listed && i < listing.count; i++) {
        *entries += !listing.files[i].is_draft;
        *bytes += listing.files[i].bytes;
    }
    free(listing.files);
    text_free(&path);
    return listed;
}

bool cache_clear(BackendError *error) {
    Text path = {0};
    CacheListing listing = {0};
    bool cleared = list_own_cache(&path, &listing, error);
    for (size_t i = 0; cleared && i < listing.count; i++)
        cleared =
            remove_listed(&listing, &listing.files[i]) || fail_on_folder(error, "clear", &path);
    free(listing.files);
    text_free(&path);
    return cleared;
}
