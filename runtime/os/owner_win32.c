// Windows' access control lists, for what a mode of 0600 and an owner do elsewhere.
#include "os/owner_win32.h"

#include "os/threads.h"

#ifdef _WIN32
enum { SID_WORDS = 32 };

#define WRITING_RIGHTS                                                                             \
    (FILE_WRITE_DATA | FILE_APPEND_DATA | WRITE_DAC | WRITE_OWNER | GENERIC_WRITE | GENERIC_ALL)

static struct {
    pthread_once_t once;
    bool is_known;
    union {
        TOKEN_USER token;
        uint64_t room[SID_WORDS];
    } user;
    union {
        ACL list;
        uint64_t room[SID_WORDS];
    } rights;
    SECURITY_DESCRIPTOR descriptor;
} identity;

static void learn_identity(void) {
    HANDLE token = NULL;
    DWORD size = 0;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
        return;
    const BOOL has_user =
        GetTokenInformation(token, TokenUser, &identity.user, sizeof identity.user, &size);
    CloseHandle(token);
    PSID user = identity.user.token.User.Sid;
    ACL *rights = &identity.rights.list;
    SECURITY_DESCRIPTOR *descriptor = &identity.descriptor;
    identity.is_known =
        has_user && InitializeAcl(rights, sizeof identity.rights, ACL_REVISION) &&
        AddAccessAllowedAceEx(rights, ACL_REVISION, OBJECT_INHERIT_ACE | CONTAINER_INHERIT_ACE,
                              FILE_ALL_ACCESS, user) &&
        InitializeSecurityDescriptor(descriptor, SECURITY_DESCRIPTOR_REVISION) &&
        SetSecurityDescriptorOwner(descriptor, user, FALSE) &&
        SetSecurityDescriptorDacl(descriptor, TRUE, rights, FALSE) &&
        SetSecurityDescriptorControl(descriptor, SE_DACL_PROTECTED, SE_DACL_PROTECTED);
}

static bool knows_identity(void) {
    pthread_once(&identity.once, learn_identity);
    return identity.is_known;
}

bool win32_make_private(SECURITY_ATTRIBUTES *attributes) {
    *attributes = (SECURITY_ATTRIBUTES){sizeof *attributes, &identity.descriptor, FALSE};
    return knows_identity();
}

PSECURITY_DESCRIPTOR win32_security_of(HANDLE handle) {
    const SECURITY_INFORMATION parts = OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
    DWORD size = 0;
    GetKernelObjectSecurity(handle, parts, NULL, 0, &size);
    PSECURITY_DESCRIPTOR descriptor = size ? malloc(size) : NULL;
    if (descriptor && GetKernelObjectSecurity(handle, parts, descriptor, size, &size))
        return descriptor;
    free(descriptor);
    return NULL;
}

// The system and its administrators are as root is: they could write any file anyway.
static bool is_trusted_writer(PSID writer) {
    return EqualSid(writer, identity.user.token.User.Sid) ||
           IsWellKnownSid(writer, WinLocalSystemSid) ||
           IsWellKnownSid(writer, WinBuiltinAdministratorsSid);
}

// With no list, as on FAT, anyone may do anything.
static bool keeps_others_out(PSECURITY_DESCRIPTOR descriptor) {
    BOOL has_list = FALSE, is_default = FALSE;
    ACL *list = NULL;
    if (!GetSecurityDescriptorDacl(descriptor, &has_list, &list, &is_default) || !has_list || !list)
        return false;
    for (DWORD i = 0; i < list->AceCount; i++) {
        ACCESS_ALLOWED_ACE *entry = NULL;
        if (!GetAce(list, i, (void **)&entry))
            return false;
        const ACE_HEADER header = entry->Header;
        if (header.AceType != ACCESS_DENIED_ACE_TYPE && !(header.AceFlags & INHERIT_ONLY_ACE) &&
            entry->Mask & WRITING_RIGHTS &&
            (header.AceType != ACCESS_ALLOWED_ACE_TYPE || !is_trusted_writer(&entry->SidStart)))
            return false;
    }
    return true;
}

bool win32_is_own(HANDLE handle, bool is_alone) {
    BY_HANDLE_FILE_INFORMATION found;
    if (!knows_identity() || !GetFileInformationByHandle(handle, &found) ||
        found.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT)
        return false;
    PSECURITY_DESCRIPTOR descriptor = win32_security_of(handle);
    PSID owner = NULL;
    const bool is_own = descriptor &&
                        GetSecurityDescriptorOwner(descriptor, &owner, &(BOOL){FALSE}) && owner &&
                        EqualSid(owner, identity.user.token.User.Sid) &&
                        (!is_alone || keeps_others_out(descriptor));
    free(descriptor);
    return is_own;
}
#endif
