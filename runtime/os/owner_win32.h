// Who may write a file, on Windows.
#ifndef AMBI_OS_OWNER_WIN32_H
#define AMBI_OS_OWNER_WIN32_H

#include "os/win32.h"

#ifdef _WIN32
// Makes an object this user's, and closed to all others whatever its folder allows. False if the
// user is unknown.
bool win32_make_private(SECURITY_ATTRIBUTES *attributes);

// On the heap, or NULL. The handle needs READ_CONTROL, as it does below.
PSECURITY_DESCRIPTOR win32_security_of(HANDLE handle);
// Whether it is this user's, and no link. With `is_alone`, no other user may write it either.
bool win32_is_own(HANDLE handle, bool is_alone);
#endif

#endif
