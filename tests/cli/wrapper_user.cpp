// Uses ambi.hpp, and prints what test_wrapper.py expects.
#include <ambi.hpp>

#include <iostream>

static_assert(AMBI_VERSION >= AMBI_VERSION_NUMBER(0, 1, 0));

static const char SOURCE[] = R"(
struct Pair { a: i32, b: f64 }
kernel axpy[T: number](a: T, in x: T[n], inout y: T[n]) for i in n { y[i] += a * x[i]; }
kernel put(p: Pair, out all: Pair[m, n]) for i in m, j in n { all[i, j] = p; }
host fn pick(in x: u16[n], at: i64) -> u16 { return x[at]; }
)";

struct Pair {
    int32_t a;
    double b;
};

template <typename Work> static void show_failure(Work work) {
    try {
        work();
    } catch (const ambi::Error &error) {
        std::cout << error.status() << (*error.what() ? "\n" : " with no message\n");
    }
}

static void on_host_memory(const ambi::Device &device, const ambi::Program &program) {
    const std::vector<uint16_t> x{1, 2};
    std::vector<uint16_t> y{10, 20};
    std::vector<Pair> pairs(6);
    uint16_t picked = 0;
    ambi::call(device, program, "axpy", uint16_t{3}, x, y);
    ambi::call(device, program, "put", Pair{4, 0.5}, ambi_matrix(ambi::arg(pairs), 2, 3));
    ambi::call(device, program, "pick", y, 1, ambi::arg(&picked, 1));
    std::cout << y[0] << ' ' << picked << ' ' << pairs[5].b << '\n';
    show_failure([&] { ambi::call(device, program, "axpy", uint16_t{3}, y, x); });
    show_failure([&] { ambi::call(device, program, "pick", y, 2); });
}

static void on_buffers(const ambi::Device &device, const ambi::Program &program) {
    const auto stream = ambi::Stream::create(device), other = ambi::Stream::default_of(device);
    const ambi::Buffer<float> x(device, 2), y(device, 2);
    const auto axpy = ambi::Entry::prepare(device, program, "axpy", 1.0F, x, y);
    x.write(stream, {1, 2});
    show_failure([&] { stream.capture([&] { y.read(stream); }); });
    const auto graph = stream.capture([&] { axpy.launch(stream, 2.0F, x, y); });
    const auto start = stream.record();
    graph.launch();
    graph.launch();
    const auto end = stream.record();
    other.after(end);
    std::cout << y.read(other)[1] << ' ' << (end.seconds_since(start) > 0) << end.is_reached();
}

int main() {
    std::cout << AMBI_VERSION_MAJOR << '.' << AMBI_VERSION_MINOR << '.' << AMBI_VERSION_PATCH << ' '
              << AMBI_VERSION_STRING << '\n';
    const auto device = ambi::Device::open("sim");
    const auto program = ambi::Program::compile(SOURCE);
    on_host_memory(device, program);
    on_buffers(device, program);
}
