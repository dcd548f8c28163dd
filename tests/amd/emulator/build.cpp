// Compiles OpenCL C for the card, and keeps the code objects, since building takes far longer than
// emulating. After a change to how they are built, remove AMD_HOME/cache.
#include "machine.h"

#include <amd_comgr/amd_comgr.h>
#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <spawn.h>
#include <sstream>
#include <sys/wait.h>
#include <unistd.h>
#include <utility>

using Words = std::vector<std::string>;

namespace {
struct Output {
    std::string code, log;
};
} // namespace

// The driver hands on to clang what follows `-Wf,`.
static Words words_in(const std::string &text) {
    std::istringstream stream(text);
    Words words;
    for (std::string word; stream >> word;)
        words.push_back(word.starts_with("-Wf,") ? word.substr(strlen("-Wf,")) : word);
    return words;
}

static std::vector<const char *> pointers_to(const Words &words) {
    std::vector<const char *> pointers;
    for (const std::string &word : words)
        pointers.push_back(word.c_str());
    return pointers;
}

static std::string contents(const std::string &path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
}

static std::string first_of(amd_comgr_data_set_t set, amd_comgr_data_kind_t kind) {
    amd_comgr_data_t data;
    size_t size = 0;
    if (amd_comgr_action_data_get_data(set, kind, 0, &data))
        return "";
    amd_comgr_get_data(data, &size, nullptr);
    std::string bytes(size, '\0');
    amd_comgr_get_data(data, &size, bytes.data());
    amd_comgr_release_data(data);
    return bytes;
}

// Replaces the set with what the action makes of it.
static bool act(amd_comgr_action_kind_t action, const Words &options, amd_comgr_data_set_t &set) {
    amd_comgr_action_info_t info;
    amd_comgr_data_set_t result;
    amd_comgr_create_action_info(&info);
    amd_comgr_create_data_set(&result);
    amd_comgr_action_info_set_language(info, AMD_COMGR_LANGUAGE_OPENCL_1_2);
    amd_comgr_action_info_set_logging(info, true);
    amd_comgr_action_info_set_option_list(info, pointers_to(options).data(), options.size());
    const std::string isa = std::string("amdgcn-amd-amdhsa--") + amd_card()->target;
    const bool is_done = !amd_comgr_action_info_set_isa_name(info, isa.c_str()) &&
                         !amd_comgr_do_action(action, info, set, result);
    amd_comgr_destroy_action_info(info);
    amd_comgr_destroy_data_set(std::exchange(set, result));
    return is_done;
}

static amd_comgr_data_set_t set_of(const std::string &source) {
    amd_comgr_data_t data;
    amd_comgr_data_set_t set;
    amd_comgr_create_data(AMD_COMGR_DATA_KIND_SOURCE, &data);
    amd_comgr_set_data(data, source.size(), source.data());
    amd_comgr_set_data_name(data, "CompileSource");
    amd_comgr_create_data_set(&set);
    amd_comgr_data_set_add(set, data);
    amd_comgr_release_data(data);
    return set;
}

// The actions and options of ROCm 6.3's OpenCL driver (rocclr/device/devprogram.cpp), but that
// clang declares the built-ins, where the driver has a precompiled header. In conda-forge's
// comgr that header names a file that is not there.
static Output build_with_comgr(const std::string &source, const std::string &options) {
    const std::string common =
        options + (amd_card()->wave_size == 64 ? " -mcumode -mwavefrontsize64" : "");
    Words front = words_in(common + " -cl-kernel-arg-info -D__OPENCL_VERSION__=200 -mllvm "
                                    "-amdgpu-prelink -Xclang -fdeclare-opencl-builtins -Xclang");
    std::string extensions;
    for (const std::string &name : words_in(AMD_EXTENSIONS))
        extensions += (extensions.empty() ? "-cl-ext=+" : ",+") + name;
    front.insert(front.end(),
                 {extensions, "-include", AMD_HOME "/llvm/lib/clang/21/include/opencl-c-base.h"});
    const std::pair<amd_comgr_action_kind_t, Words> actions[] = {
        {AMD_COMGR_ACTION_COMPILE_SOURCE_WITH_DEVICE_LIBS_TO_BC, front},
        {AMD_COMGR_ACTION_LINK_BC_TO_BC, {}},
        {AMD_COMGR_ACTION_CODEGEN_BC_TO_RELOCATABLE,
         words_in(common + " -mllvm -amdgpu-internalize-symbols")},
        {AMD_COMGR_ACTION_LINK_RELOCATABLE_TO_EXECUTABLE, {}},
    };
    amd_comgr_data_set_t set = set_of(source);
    for (const auto &[action, words] : actions)
        if (!act(action, words, set))
            break;
    Output output = {first_of(set, AMD_COMGR_DATA_KIND_EXECUTABLE),
                     first_of(set, AMD_COMGR_DATA_KIND_LOG)};
    amd_comgr_destroy_data_set(set);
    return output;
}

static Output build_with_clang(const std::string &source, const std::string &options,
                               const std::string &stem) {
    Words words = words_in("clang --no-default-config -target amdgcn-amd-amdhsa -cl-std=CL1.2 " +
                           options + " -mcpu=" + amd_card()->target);
    words.insert(words.end(), {"--rocm-device-lib-path=" AMD_HOME "/hip/lib/amdgcn/bitcode",
                               stem + ".cl", "-o", stem + ".co"});
    words[0] = AMD_HOME "/llvm/bin/clang";
    std::vector<const char *> command = pointers_to(words);
    command.push_back(nullptr);
    std::ofstream(stem + ".cl") << source;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, (stem + ".log").c_str(),
                                     O_WRONLY | O_CREAT, 0600);
    pid_t child;
    if (!posix_spawn(&child, command[0], &files, nullptr, const_cast<char **>(command.data()),
                     environ))
        waitpid(child, nullptr, 0);
    posix_spawn_file_actions_destroy(&files);
    Output output = {contents(stem + ".co"), contents(stem + ".log")};
    for (const char *extension : {".cl", ".co", ".log"})
        std::filesystem::remove(stem + extension);
    return output;
}

const char *amd_compiler(void) {
    static const std::string name = setting("AMD_COMPILER", "comgr");
    return name.c_str();
}

static Output build(const std::string &source, const std::string &options) {
    const std::string folder =
        std::string(AMD_HOME "/cache/") + amd_compiler() + "-" + amd_card()->arch;
    const std::string path = folder + "/" + hex(std::hash<std::string>()(options + '\n' + source));
    if (std::filesystem::exists(path))
        return {contents(path), ""};
    std::filesystem::create_directories(folder);
    const std::string own = path + "-" + std::to_string(gettid());
    Output output = strcmp(amd_compiler(), "clang") ? build_with_comgr(source, options)
                                                    : build_with_clang(source, options, own);
    if (!output.code.empty() && std::ofstream(own) << output.code << std::flush)
        std::filesystem::rename(own, path);
    return output;
}

AmdBuild amd_build(const char *source, const char *options) {
    const Output output = build(source, std::string("-O3 -mcode-object-version=5 ") + options);
    char *code = output.code.empty() ? nullptr : static_cast<char *>(malloc(output.code.size()));
    if (code)
        output.code.copy(code, output.code.size());
    return {code, strdup(output.log.c_str()), output.code.size()};
}
