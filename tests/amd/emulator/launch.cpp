// Runs the groups of a launch, with as few promises as a GPU makes: they start in any order, their
// waves interleave, and a group may stall for as long as others run.
#include "machine.h"

#include <algorithm>
#include <numeric>
#include <random>

enum { RESIDENT_GROUPS = 4, MOST_WAVES = 32, POISON = 0xAB };

// If no group ends in this many instructions, they are taken to wait for one another.
constexpr u64 PATIENCE = 1 << 27;

namespace {
struct Group {
    std::vector<char> lds;
    std::array<Wave, MOST_WAVES> waves;
    std::vector<Wave *> ready, waiting;
};

class Scheduler {
  public:
    Scheduler(const Dispatch &dispatch, u64 seed)
        : dispatch(dispatch), is_in_order(seed == 0), random(seed) {
        while (!is_in_order &&
               std::gcd(stride = 1 + random() % dispatch.groups, dispatch.groups) != 1)
            ;
        next_group = is_in_order ? 0 : draw(dispatch.groups);
    }
    void run();

  private:
    u64 draw(u64 limit) {
        return is_in_order ? 0 : random() % limit;
    }
    void start(Group &group);
    void advance(Group &group);

    const Dispatch &dispatch;
    const bool is_in_order;
    std::mt19937_64 random;
    u64 stride = 1, next_group, started = 0, steps_since_an_end = 0;
};
} // namespace

// Gives the number of instructions that ran.
static u64 run_wave(AmdModule &module, Wave &wave, u64 most) {
    u64 count = 0;
    for (; count < most && wave.state == Wave::RUNNING; count++) {
        const u64 offset = wave.pc - u64(module.image);
        if (offset / 4 >= module.code.size())
            fail("bad address: a jump to " + hex(wave.pc));
        Decoded &decoded = module.code[offset / 4];
        try {
            if (!decoded.step)
                decode(module.image + offset, module.bytes - offset, decoded);
            wave.pc += decoded.bytes;
            decoded.step(wave);
        } catch (const std::exception &error) {
            fail(std::string(error.what()) + ", in `" + decoded.text + "` at " + hex(offset));
        }
    }
    return count;
}

void Scheduler::start(Group &group) {
    group.lds.assign(dispatch.lds_bytes, char(POISON));
    group.ready.clear();
    group.waiting.clear();
    for (u32 first = 0; first < dispatch.threads; first += amd_card()->wave_size) {
        Wave &wave = group.waves.at(group.ready.size());
        wave.lds = &group.lds;
        dispatch.start_wave(wave, next_group, first);
        group.ready.push_back(&wave);
    }
    next_group = (next_group + stride) % dispatch.groups;
    started++;
}

// Runs one wave for a while. A barrier opens when every wave that has not ended is at it.
void Scheduler::advance(Group &group) {
    const auto chosen = group.ready.begin() + i64(draw(group.ready.size()));
    Wave *wave = *chosen;
    group.ready.erase(chosen);
    steps_since_an_end += run_wave(*dispatch.kernel.module, *wave, 1024 >> draw(8));
    if (wave->state != Wave::ENDED)
        (wave->state == Wave::RUNNING ? group.ready : group.waiting).push_back(wave);
    if (!group.ready.empty())
        return;
    std::swap(group.ready, group.waiting);
    for (Wave *released : group.ready)
        released->state = Wave::RUNNING;
}

// Now and then one of the resident groups is stalled, until another ends.
void Scheduler::run() {
    static std::array<Group, RESIDENT_GROUPS> groups;
    std::vector<Group *> resident;
    while (started < std::min<u64>(dispatch.groups, is_in_order ? 1 : RESIDENT_GROUPS)) {
        resident.push_back(&groups[started]);
        start(*resident.back());
    }
    for (Group *stalled = nullptr; !resident.empty();) {
        Group *group = resident[draw(resident.size())];
        if (group == stalled)
            continue;
        advance(*group);
        if (steps_since_an_end > PATIENCE)
            fail("no group ends; they may be waiting for one that is stalled or yet to start");
        if (!group->ready.empty()) {
            if (!stalled && resident.size() > 1 && draw(16) == 1)
                stalled = group;
            continue;
        }
        steps_since_an_end = 0;
        stalled = nullptr;
        if (started < dispatch.groups)
            start(*group);
        else
            std::erase(resident, group);
    }
}

bool amd_launch(const AmdKernel *kernel, const AmdLaunch *launch) {
    const std::lock_guard lock(card_lock);
    const Kernel &own = *static_cast<const Kernel *>(kernel);
    try {
        const Dispatch dispatch(own, *launch);
        if (!getenv("AMD_IDLE"))
            Scheduler(dispatch, std::stoull(setting("AMD_SEED", "1"))).run();
    } catch (const std::exception &error) {
        fprintf(stderr, "emulator: %s on %s: %s\n", own.name.c_str(), amd_card()->arch,
                error.what());
        return false;
    }
    return true;
}
