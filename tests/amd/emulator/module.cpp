// Loads a code object: its segments, its relocations, and the metadata of its kernels.
#include "machine.h"

#include <amd_comgr/amd_comgr.h>
#include <elf.h>
#include <memory>
#include <span>

// A kernel whose stack the compiler cannot bound gets this much more scratch, as under ROCm.
constexpr u32 DYNAMIC_STACK_BYTES = 16 << 10;

namespace {
class Metadata {
  public:
    explicit Metadata(std::string_view code) {
        amd_comgr_data_t data;
        amd_comgr_create_data(AMD_COMGR_DATA_KIND_EXECUTABLE, &data);
        amd_comgr_set_data(data, code.size(), code.data());
        amd_comgr_get_data_metadata(data, &node);
        amd_comgr_release_data(data);
    }
    Metadata(const Metadata &map, const char *key) {
        amd_comgr_metadata_lookup(map.node, key, &node);
    }
    Metadata(const Metadata &list, size_t index) {
        amd_comgr_index_list_metadata(list.node, index, &node);
    }
    Metadata(const Metadata &) = delete;
    ~Metadata() {
        if (node.handle)
            amd_comgr_destroy_metadata(node);
    }

    // What is absent is empty, or zero.
    size_t size() const {
        size_t count = 0;
        if (node.handle)
            amd_comgr_get_metadata_list_size(node, &count);
        return count;
    }
    template <class Key> std::string text(Key key) const {
        const Metadata value(*this, key);
        std::array<char, 4096> text = {};
        size_t bytes = 0;
        if (value.node.handle && !amd_comgr_get_metadata_string(value.node, &bytes, nullptr) &&
            bytes < text.size())
            amd_comgr_get_metadata_string(value.node, &bytes, text.data());
        return text.data();
    }
    template <class Key> u32 number(Key key) const {
        return strtoul(text(key).c_str(), nullptr, 10);
    }

  private:
    amd_comgr_metadata_node_t node = {};
};
} // namespace

template <class T> static std::span<const T> table(std::string_view code, u64 offset, u64 count) {
    if (offset > code.size() || count > (code.size() - offset) / sizeof(T))
        fail("it is cut short");
    return {reinterpret_cast<const T *>(code.data() + offset), count};
}

template <class T> static std::span<const T> entries(std::string_view code, const Elf64_Shdr &in) {
    return table<T>(code, in.sh_offset, in.sh_size / sizeof(T));
}

static void load_segments(std::string_view code, const Elf64_Ehdr &header, AmdModule &module) {
    const auto segments = table<Elf64_Phdr>(code, header.e_phoff, header.e_phnum);
    for (const Elf64_Phdr &segment : segments)
        module.bytes = std::max(module.bytes, segment.p_vaddr + segment.p_memsz);
    module.image = static_cast<char *>(amd_allocate(module.bytes, false));
    if (!module.image)
        fail("there is no room for it");
    memset(module.image, 0, module.bytes);
    for (const Elf64_Phdr &segment : segments)
        if (segment.p_type == PT_LOAD)
            memcpy(module.image + segment.p_vaddr,
                   table<char>(code, segment.p_offset, segment.p_filesz).data(), segment.p_filesz);
    module.code.resize(module.bytes / 4);
}

// Applies the relocations, which all store addresses, and gives the address of each symbol.
static std::map<std::string, u64> link(std::string_view code, const Elf64_Ehdr &header,
                                       char *image) {
    const auto sections = table<Elf64_Shdr>(code, header.e_shoff, header.e_shnum);
    std::map<std::string, u64> addresses;
    for (const Elf64_Shdr &section : sections) {
        const Elf64_Shdr &linked = sections[section.sh_link];
        if (section.sh_type == SHT_DYNSYM)
            for (const Elf64_Sym &symbol : entries<Elf64_Sym>(code, section))
                addresses[&code[linked.sh_offset + symbol.st_name]] = u64(image) + symbol.st_value;
        if (section.sh_type != SHT_RELA || !(section.sh_flags & SHF_ALLOC))
            continue;
        for (const Elf64_Rela &relocation : entries<Elf64_Rela>(code, section)) {
            const auto &symbol = entries<Elf64_Sym>(code, linked)[ELF64_R_SYM(relocation.r_info)];
            const u64 address = u64(image) + symbol.st_value + relocation.r_addend;
            memcpy(image + relocation.r_offset, &address, sizeof address);
        }
    }
    return addresses;
}

static void read_parameter(const Metadata &about, Kernel &kernel) {
    static const std::map<std::string, AmdParameterKind> kinds = {
        {"by_value", AMD_VALUE},
        {"global_buffer", AMD_BUFFER},
        {"dynamic_shared_pointer", AMD_LDS_POINTER},
    };
    const std::string kind = about.text(".value_kind");
    const u32 offset = about.number(".offset"), bytes = about.number(".size");
    if (kind.starts_with("hidden_"))
        return kernel.hidden.push_back({kind.substr(strlen("hidden_")), offset, bytes});
    kernel.visible.push_back({kinds.at(kind), offset, bytes, about.number(".pointee_align")});
    kernel.argument_bytes = offset + bytes;
}

static void read_kernel(const Metadata &about, Kernel &kernel) {
    if (about.number(".wavefront_size") != amd_card()->wave_size)
        fail("its waves are of another size");
    const Metadata parameters(about, ".args"), block(about, ".reqd_workgroup_size");
    for (size_t i = 0; i < parameters.size(); i++)
        read_parameter(Metadata(parameters, i), kernel);
    for (size_t axis = 0; axis < block.size(); axis++)
        kernel.required_block[axis] = block.number(axis);
    const std::string has_stack = about.text(".uses_dynamic_stack");
    kernel.name = about.text(".name");
    kernel.parameters = kernel.visible.data();
    kernel.parameter_count = kernel.visible.size();
    kernel.all_argument_bytes = about.number(".kernarg_segment_size");
    kernel.max_threads = about.number(".max_flat_workgroup_size");
    kernel.lds_bytes = about.number(".group_segment_fixed_size");
    kernel.scratch_bytes = about.number(".private_segment_fixed_size") +
                           (has_stack == "true" || has_stack == "1" ? DYNAMIC_STACK_BYTES : 0);
    kernel.vgprs = about.number(".vgpr_count");
    kernel.agprs = about.number(".agpr_count");
    kernel.sgprs = about.number(".sgpr_count");
}

static void load(std::string_view code, AmdModule &module) {
    if (!code.starts_with(ELFMAG) || table<Elf64_Ehdr>(code, 0, 1)[0].e_machine != EM_AMDGPU)
        fail("it is no code object");
    const Elf64_Ehdr &header = table<Elf64_Ehdr>(code, 0, 1)[0];
    code = code.substr(0, header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr));
    load_segments(code, header, module);
    const std::map<std::string, u64> addresses = link(code, header, module.image);
    const Metadata root(code), kernels(root, "amdhsa.kernels");
    const std::string target = root.text("amdhsa.target");
    if (!target.substr(0, target.find(':')).ends_with(amd_card()->arch))
        fail("it is for " + target);
    for (size_t i = 0; i < kernels.size(); i++) {
        const Metadata about(kernels, i);
        Kernel &kernel = module.kernels[about.text(".name")];
        kernel.module = &module;
        kernel.descriptor = addresses.at(about.text(".symbol"));
        read_kernel(about, kernel);
    }
}

AmdModule *amd_load(const void *code, size_t bytes) {
    const std::lock_guard lock(card_lock);
    auto module = std::make_unique<AmdModule>();
    try {
        load({static_cast<const char *>(code), std::min<size_t>(bytes, INT32_MAX)}, *module);
    } catch (const std::exception &error) {
        fprintf(stderr, "emulator: cannot load the code: %s\n", error.what());
        return nullptr;
    }
    return module.release();
}

void amd_unload(AmdModule *module) {
    delete module;
}

const AmdKernel *amd_find_kernel(const AmdModule *module, const char *name) {
    const auto found = module->kernels.find(name);
    return found == module->kernels.end() ? nullptr : &found->second;
}
