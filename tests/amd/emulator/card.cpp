// The cards that can be emulated, and which of them the environment asks for.
#include "machine.h"

#include <stdexcept>

static const AmdCard CARDS[] = {
    {"gfx90a", "gfx90a:sramecc+:xnack-", 9, 64, 104, 64 << 10, true, false},
    {"gfx942", "gfx942:sramecc+:xnack-", 9, 64, 304, 64 << 10, false, true},
    {"gfx950", "gfx950:sramecc+:xnack-", 9, 64, 256, 160 << 10, false, true},
    {"gfx1030", "gfx1030", 10, 32, 40, 64 << 10, false, false},
    {"gfx1100", "gfx1100", 11, 32, 48, 64 << 10, false, false},
    {"gfx1201", "gfx1201", 12, 32, 32, 64 << 10, false, true},
};

std::recursive_mutex card_lock;

void fail(const std::string &reason) {
    throw std::runtime_error(reason);
}

std::string setting(const char *variable, const char *otherwise) {
    const char *value = getenv(variable);
    return value ? value : otherwise;
}

std::string hex(u64 number) {
    char text[20];
    snprintf(text, sizeof text, "%#jx", uintmax_t(number));
    return text;
}

static const AmdCard *find_card(const std::string &arch) {
    for (const AmdCard &card : CARDS)
        if (arch == card.arch)
            return &card;
    fprintf(stderr, "emulator: there is no card called %s\n", arch.c_str());
    abort();
}

const AmdCard *amd_card(void) {
    static const AmdCard *const card = find_card(setting("AMD_ARCH", "gfx90a"));
    return card;
}
