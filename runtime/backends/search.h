// Finds a vendor's library or a compiler on the disk, without loading it.
#ifndef AMBI_BACKENDS_SEARCH_H
#define AMBI_BACKENDS_SEARCH_H

#include "backends/loader.h"
#include "os/libraries.h"
#include "os/names.h"

enum { LIBRARY_PATH_BYTES = OS_PATH_BYTES };

typedef enum {
    PLACE_VARIABLE,        // each folder that an environment variable lists
    PLACE_ROOT,            // `/`
    PLACE_OWN_ENVIRONMENT, // the virtual environments that hold the program or this library
    PLACE_PROGRAM, // the program's folder: a Python knows its packages, whatever the PATH says
} PlaceKind;

typedef struct {
    PlaceKind kind;
    const char *folders; // patterns below it, with `|` between
    const char *variable;
} SearchPlace;

// The first member of a searcher's own state.
typedef struct LibrarySearch LibrarySearch;
struct LibrarySearch {
    const char *files; // a pattern
    // Is given each readable match, those of one place in sorted order. A path fits in
    // LIBRARY_PATH_BYTES.
    void (*consider)(LibrarySearch *search, const char *path);
    bool is_done; // no further place is tried
};

void search_places(LibrarySearch *search, const SearchPlace *places, size_t count);
// Tries `folders` below the folder of that file, if its path names one.
void search_beside(LibrarySearch *search, const char *file, const char *folders);

// The dynamic loader may know of other places, but tells only by loading the library. Sets the path
// if that of this name loads, and has the symbol.
void search_dynamic_loader(const char *name, const char *symbol, char path[LIBRARY_PATH_BYTES]);

// Sets the path to what the user has put in the variable, if anything.
bool search_setting(const char *variable, const char *symbol, char path[LIBRARY_PATH_BYTES]);

#endif
