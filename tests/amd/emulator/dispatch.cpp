// Lays out a launch's arguments and gives each wave its first state, as LLVM's "User Guide for
// AMDGPU Backend" describes them.
#include "machine.h"

namespace {
struct Descriptor {
    u32 lds_bytes, scratch_bytes, argument_bytes, reserved;
    i64 entry_offset;
    u32 more_reserved[5], rsrc3, rsrc1, rsrc2;
    u16 properties, preloaded_arguments;
};

// The start of hsa_kernel_dispatch_packet_t.
struct Packet {
    u16 header, dimensions, block[3], reserved;
    u32 threads[3], scratch_bytes, lds_bytes;
};
} // namespace

enum { PACKET_BYTES = 64, NEAREST_WITH_SUBNORMALS = 0xF0, POISON = 0xEE };

static const Descriptor &descriptor_of(const Kernel &kernel) {
    return *reinterpret_cast<const Descriptor *>(kernel.descriptor);
}

static u64 product(const u32 sides[3]) {
    return u64(sides[0]) * sides[1] * sides[2];
}

static std::array<u32, 3> coordinates(u64 index, const u32 sides[3]) {
    return {u32(index % sides[0]), u32(index / sides[0] % sides[1]),
            u32(index / sides[0] / sides[1])};
}

// Offsets, remainders and the addresses of services that the emulator lacks are all zero.
static u64 hidden_value(const std::string &kind, const AmdLaunch &launch) {
    if (kind.starts_with("block_count_"))
        return launch.groups[kind.back() - 'x'];
    if (kind.starts_with("group_size_"))
        return launch.block[kind.back() - 'x'];
    return kind == "grid_dims" ? 3 : kind == "dynamic_lds_size" ? launch.dynamic_lds_bytes : 0;
}

static void check(const Kernel &kernel, const AmdLaunch &launch) {
    const Descriptor &descriptor = descriptor_of(kernel);
    if (!product(launch.groups) || !product(launch.block) ||
        product(launch.block) > kernel.max_threads)
        fail("the launch is empty, or its groups are too large");
    if (u64(kernel.lds_bytes) + launch.dynamic_lds_bytes > amd_card()->lds_bytes)
        fail("the launch needs more LDS than the card has");
    if (u8(descriptor.rsrc1 >> 12) != NEAREST_WITH_SUBNORMALS || descriptor.preloaded_arguments)
        fail("unknown mode in the kernel's descriptor");
}

Dispatch::Dispatch(const Kernel &kernel, const AmdLaunch &launch)
    : kernel(kernel), launch(launch), groups(product(launch.groups)),
      threads(product(launch.block)), lds_bytes(kernel.lds_bytes + launch.dynamic_lds_bytes) {
    check(kernel, launch);
    // The compiler widens loads of arguments as far as their alignment allows.
    const size_t bytes = (kernel.all_argument_bytes + PACKET_BYTES - 1) & -PACKET_BYTES;
    packet = static_cast<char *>(amd_allocate(PACKET_BYTES + bytes, false));
    if (!packet)
        fail("there is no room for the arguments");
    arguments = packet + PACKET_BYTES;
    memcpy(arguments, launch.arguments, kernel.argument_bytes);
    for (const HiddenParameter &hidden : kernel.hidden) {
        const u64 value = hidden_value(hidden.kind, launch);
        memcpy(arguments + hidden.offset, &value, std::min<size_t>(hidden.bytes, sizeof value));
    }
    Packet fields = {
        .dimensions = 3, .scratch_bytes = kernel.scratch_bytes, .lds_bytes = lds_bytes};
    for (int axis = 0; axis < 3; axis++) {
        fields.block[axis] = launch.block[axis];
        fields.threads[axis] = launch.block[axis] * launch.groups[axis];
    }
    memcpy(packet, &fields, sizeof fields);
}

Dispatch::~Dispatch() {
    amd_free(packet);
}

// Each wave has scratch of its own here, so every base and offset of scratch is zero.
void Dispatch::set_scalars(Wave &wave, u64 group, u32 first_thread) const {
    const Descriptor &descriptor = descriptor_of(kernel);
    // The scratch buffer, the packet, the queue, the arguments, the dispatch's number, flat scratch
    // and the size of scratch, by bit of the properties, with the registers that each takes.
    const std::pair<u64, int> user_values[] = {
        {0, 4}, {u64(packet), 2},          {0, 2}, {u64(arguments), 2}, {0, 2},
        {0, 2}, {kernel.scratch_bytes, 1},
    };
    u32 next = 0;
    for_lanes(descriptor.properties & 0x7F, [&](int bit) {
        for (int word = 0; word < user_values[bit].second; word++)
            wave.s[next++] = word < 2 ? user_values[bit].first >> 32 * word : 0;
    });
    const std::array<u32, 3> id = coordinates(group, launch.groups);
    if (amd_card()->generation >= 12) {
        wave.s[TTMP + 7] = id[1] | id[2] << 16;
        wave.s[TTMP + 8] = first_thread / wave.size << 25;
        wave.s[TTMP + 9] = id[0];
        return;
    }
    next = descriptor.rsrc2 >> 1 & 31;
    for_lanes(descriptor.rsrc2 >> 7 & 7, [&](int axis) { wave.s[next++] = id[axis]; });
    if (descriptor.rsrc2 & 1)
        wave.s[next + (descriptor.rsrc2 >> 10 & 1)] = 0;
}

// All but gfx10 pack them into one register.
void Dispatch::set_thread_ids(Wave &wave, u32 first_thread) const {
    const u32 last_axis = descriptor_of(kernel).rsrc2 >> 11 & 3;
    for_lanes(wave.exec(), [&](int lane) {
        const std::array<u32, 3> id = coordinates(first_thread + lane, launch.block);
        wave.v[0][lane] = id[0];
        for (u32 axis = 1; axis <= last_axis; axis++)
            if (amd_card()->generation == 10)
                wave.v[axis][lane] = id[axis];
            else
                wave.v[0][lane] |= id[axis] << 10 * axis;
    });
}

void Dispatch::start_wave(Wave &wave, u64 group, u32 first_thread) const {
    wave.state = Wave::RUNNING;
    wave.size = int(amd_card()->wave_size);
    wave.pc = kernel.descriptor + descriptor_of(kernel).entry_offset;
    wave.indexed = 0;
    wave.scratch.assign(size_t(kernel.scratch_bytes) * wave.size, char(POISON));
    memset(wave.s.data(), POISON, sizeof wave.s);
    memset(wave.v.data(), POISON, kernel.vgprs * sizeof wave.v[0]);
    memset(&wave.v[FIRST_AGPR], POISON, kernel.agprs * sizeof wave.v[0]);
    wave.s[SCC] = 0;
    write_scalar(wave, scalar_register(EXEC), 64,
                 low_bits(std::min<u32>(wave.size, threads - first_thread)));
    set_scalars(wave, group, first_thread);
    set_thread_ids(wave, first_thread);
}
