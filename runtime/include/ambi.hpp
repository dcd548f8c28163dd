// ambi.h for C++17: objects that release themselves, and exceptions in place of statuses.
//
// A copy of an object refers to the same thing, as a shared_ptr does. `get` gives the C handle, for
// all that is not wrapped here.
#ifndef AMBI_HPP
#define AMBI_HPP

#include "ambi.h"

#include <array>
#include <limits>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace ambi {

class Error : public std::runtime_error {
  public:
    Error(ambi_status status, const char *message) : std::runtime_error(message), status_(status) {
    }
    ambi_status status() const noexcept {
        return status_;
    }

  private:
    ambi_status status_;
};

// Calls a C function with these arguments and then an error, which it throws.
template <typename Function, typename... Args> void check(Function function, Args... args) {
    ambi_error *error = nullptr;
    const ambi_status status = function(args..., &error);
    const std::unique_ptr<ambi_error, void (*)(ambi_error *)> owner(error, ambi_error_release);
    if (status != AMBI_OK)
        throw Error(status, ambi_error_message(error));
}

template <typename T, void (*release)(T *)> class Handle {
  public:
    // Takes over one reference.
    explicit Handle(T *handle) : handle_(handle, release) {
    }
    T *get() const noexcept {
        return handle_.get();
    }
    // As `check`, for a function that makes a handle.
    template <typename Function, typename... Args> static T *make(Function function, Args... args) {
        T *made = nullptr;
        check(function, args..., &made);
        return made;
    }

  private:
    std::shared_ptr<T> handle_;
};

struct Device : Handle<ambi_device, ambi_device_release> {
    using Handle::Handle;
    // With no name, the one in AMBI_DEVICE, or else the best that there is.
    static Device open(const std::string &name = "") {
        return Device(make(ambi_device_open, name.c_str()));
    }
    std::string id() const {
        return ambi_device_info_text(ambi_device_get_info(get()), AMBI_INFO_ID);
    }
};

struct Program : Handle<ambi_program, ambi_program_release> {
    using Handle::Handle;
    static Program compile(const std::string &source, const ambi_options *options = nullptr) {
        return Program(make(ambi_compile_bytes, "<string>", source.data(), source.size(), options));
    }
    static Program compile_file(const std::string &path, const ambi_options *options = nullptr) {
        return Program(make(ambi_compile_file, path.c_str(), options));
    }
    static Program standard_library(const ambi_options *options = nullptr) {
        return Program(make(ambi_compile_std, options));
    }
};

struct Event : Handle<ambi_event, ambi_event_release> {
    using Handle::Handle;
    void wait() const {
        check(ambi_event_wait, get());
    }
    bool is_reached() const {
        int reached = 0;
        check(ambi_event_query, get(), &reached);
        return reached != 0;
    }
    double seconds_since(const Event &start) const {
        double seconds = 0;
        check(ambi_event_elapsed, start.get(), get(), &seconds);
        return seconds;
    }
};

struct Graph : Handle<ambi_graph, ambi_graph_release> {
    using Handle::Handle;
    void launch() const {
        check(ambi_graph_launch, get());
    }
};

struct Stream : Handle<ambi_stream, ambi_stream_release> {
    using Handle::Handle;
    static Stream create(const Device &device) {
        return Stream(make(ambi_stream_create, device.get()));
    }
    static Stream default_of(const Device &device) {
        return Stream(ambi_stream_retain(ambi_device_stream(device.get())));
    }
    void wait() const {
        check(ambi_stream_wait, get());
    }
    Event record() const {
        return Event(Event::make(ambi_event_record, get()));
    }
    void after(const Event &event) const {
        check(ambi_stream_after, get(), event.get());
    }
    // Records the work that the stream is given while `work` runs, and runs none of it.
    template <typename Work> Graph capture(Work work) const {
        check(ambi_graph_begin, get());
        try {
            work();
        } catch (...) {
            ambi_graph *abandoned = nullptr;
            ambi_graph_end(get(), &abandoned, nullptr);
            ambi_graph_release(abandoned);
            throw;
        }
        return Graph(Graph::make(ambi_graph_end, get()));
    }
};

// A type that is no number is taken to have the C layout of the parameter's element.
template <typename T> constexpr ambi_kind kind_of() {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> &&
                      (!std::is_arithmetic_v<T> || sizeof(T) <= 8),
                  "Ambi takes numbers, and plain structs of them");
    constexpr int width = sizeof(T) == 1 ? 0 : sizeof(T) == 2 ? 1 : sizeof(T) == 4 ? 2 : 3;
    if (std::is_same_v<T, bool>)
        return AMBI_BOOL;
    if (std::is_integral_v<T>)
        return static_cast<ambi_kind>((std::is_signed_v<T> ? AMBI_I8 : AMBI_U8) + width);
    if (std::is_floating_point_v<T>)
        return sizeof(T) == 4 ? AMBI_F32 : AMBI_F64;
    return AMBI_STRUCT;
}

// An array of zeros in a device's memory.
template <typename T> struct Buffer : Handle<ambi_buffer, ambi_buffer_release> {
    Buffer(const Device &device, size_t length)
        : Handle(make(ambi_buffer_create, device.get(), bytes_of(length))) {
    }
    size_t size() const noexcept {
        return ambi_buffer_size(get()) / sizeof(T);
    }
    // Replaces its first elements.
    void write(const Stream &stream, const std::vector<T> &values) const {
        check(ambi_buffer_write, get(), uint64_t{0}, values.data(), bytes_of(values.size()),
              stream.get());
    }
    // Waits for the stream.
    std::vector<T> read(const Stream &stream) const {
        std::vector<T> values(size());
        check(ambi_buffer_read, get(), uint64_t{0}, values.data(), bytes_of(size()), stream.get());
        return values;
    }

  private:
    static uint64_t bytes_of(size_t length) {
        if (length > std::numeric_limits<uint64_t>::max() / sizeof(T))
            throw Error(AMBI_ERROR_MEMORY, "error: the buffer is too large");
        return length * sizeof(T);
    }
};

// An argument, which ambi_matrix and its kin can change. It refers to the value's memory.
inline ambi_arg arg(const ambi_arg &value) {
    return value;
}

template <typename T> ambi_arg arg(const T &value) {
    ambi_arg made = ambi_omitted();
    if constexpr (std::is_same_v<T, bool>)
        made = ambi_bool(value);
    else if constexpr (std::is_floating_point_v<T>)
        made = ambi_float(value);
    else if constexpr (std::is_signed_v<T>)
        made = ambi_int(value);
    else if constexpr (std::is_unsigned_v<T>)
        made = ambi_uint(value);
    else
        made = ambi_read_only(ambi_value(&value, sizeof value));
    made.type = kind_of<T>();
    return made;
}

template <typename T> ambi_arg arg(T *data, size_t length) {
    using Element = std::remove_const_t<T>;
    ambi_arg made =
        ambi_struct_array(sizeof(T), const_cast<Element *>(data), static_cast<int64_t>(length));
    made.type = kind_of<Element>();
    return std::is_const_v<T> ? ambi_read_only(made) : made;
}

template <typename T> ambi_arg arg(std::vector<T> &values) {
    return arg(values.data(), values.size());
}

template <typename T> ambi_arg arg(const std::vector<T> &values) {
    return arg(values.data(), values.size());
}

template <typename T> ambi_arg arg(const Buffer<T> &buffer) {
    ambi_arg made = ambi_struct_view(sizeof(T), buffer.get(), static_cast<int64_t>(buffer.size()));
    made.type = kind_of<T>();
    return made;
}

template <typename... Args> std::array<ambi_arg, sizeof...(Args)> arguments(Args &&...args) {
    return {{arg(args)...}};
}

// Runs an entry on the default stream, and waits.
template <typename... Args>
void call(const Device &device, const Program &program, const std::string &entry, Args &&...args) {
    const auto list = arguments(args...);
    check(ambi_call, device.get(), program.get(), entry.c_str(), list.data(), list.size());
}

struct Entry : Handle<ambi_entry, ambi_entry_release> {
    using Handle::Handle;
    // Any arguments serve to infer its type parameters.
    template <typename... Args>
    static Entry prepare(const Device &device, const Program &program, const std::string &entry,
                         Args &&...args) {
        const auto list = arguments(args...);
        return Entry(make(ambi_entry_prepare, device.get(), program.get(), entry.c_str(),
                          list.data(), list.size()));
    }
    template <typename... Args> void call(const Stream &stream, Args &&...args) const {
        const auto list = arguments(args...);
        check(ambi_entry_call, get(), stream.get(), list.data(), list.size());
    }
    // Queues it, on buffers, and does not wait.
    template <typename... Args> void launch(const Stream &stream, Args &&...args) const {
        const auto list = arguments(args...);
        check(ambi_entry_launch, get(), stream.get(), list.data(), list.size());
    }
};

} // namespace ambi

#endif
