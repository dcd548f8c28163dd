package ambi;

import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;

/**
 * An open device. It and all that is made from
 * it may be shared among threads, and closed in any order or left to the garbage collector.
 */
public final class Device implements AutoCloseable {
    /** Describes a device. */
    public sealed interface Info {
        /** What {@link Device#open(String)} takes: {@code cuda:0}, {@code sim}. */
        String id();

        /** {@code cuda}, {@code opencl}, {@code hip}, {@code cpu} or {@code sim}. */
        String backend();

        String name();

        boolean isGpu();

        long memoryBytes();
    }

    /** A public record could never gain a component. */
    private record Description(String id, String backend, String name, boolean isGpu,
                               long memoryBytes) implements Info {
    }

    private final Handle handle;
    private final Info info;
    private final String fallbackReason;

    private Device(MemorySegment pointer) {
        Interrupts.allow(pointer);
        info = describe(Native.DEVICE_GET_INFO.pointer(pointer));
        fallbackReason = Native.DEVICE_FALLBACK_REASON.text(pointer);
        handle = new Handle("device", Native.DEVICE_RETAIN, Native.DEVICE_RELEASE, pointer);
    }

    private static Info describe(MemorySegment info) {
        Downcall text = Native.DEVICE_INFO_TEXT, number = Native.DEVICE_INFO_NUMBER;
        return new Description(text.text(info, Native.AMBI_INFO_ID),
                               text.text(info, Native.AMBI_INFO_BACKEND),
                               text.text(info, Native.AMBI_INFO_NAME),
                               number.number(info, Native.AMBI_INFO_IS_GPU) != 0,
                               number.number(info, Native.AMBI_INFO_MEMORY_BYTES));
    }

    /** CUDA's devices, then OpenCL's, HIP's, {@code cpu} and {@code sim}. */
    public static List<Info> list() {
        try (Scope scope = new Scope()) {
            MemorySegment list =
                scope.releasing(Native.DEVICE_LIST_RELEASE, scope.make(Native.DEVICE_LIST_CREATE));
            return LongStream.range(0, Native.DEVICE_LIST_COUNT.number(list))
                .mapToObj(index -> describe(Native.DEVICE_LIST_AT.pointer(list, index)))
                .toList();
        }
    }

    /** Opens the device in AMBI_DEVICE, or else the best that there is. */
    public static Device open() {
        return open("");
    }

    /** Opens a device by its name, such as {@code cuda}, {@code opencl:1} or {@code sim}. */
    public static Device open(String name) {
        try (Scope scope = new Scope()) {
            return new Device(scope.make(Native.DEVICE_OPEN, scope.text(name)));
        }
    }

    /** Describes the device. */
    public Info info() {
        return info;
    }

    /** Why no real device would do, if none was named and this is the slow {@code sim}. */
    public Optional<String> fallbackReason() {
        return Optional.ofNullable(fallbackReason);
    }

    /** Compiles source text. */
    public Program compile(String source) {
        return compile(source, Options.DEFAULT);
    }

    /** Compiles source text, with options. */
    public Program compile(String source, Options options) {
        try (Scope scope = new Scope()) {
            MemorySegment bytes =
                scope.copy(MemorySegment.ofArray(source.getBytes(StandardCharsets.UTF_8)));
            return program(scope, Native.COMPILE_BYTES, scope.text("<string>"), bytes,
                           bytes.byteSize(), options.lower(scope));
        }
    }

    /** Compiles a file and those that it imports. */
    public Program compile(Path file) {
        return compile(file, Options.DEFAULT);
    }

    /** Compiles a file, with options. */
    public Program compile(Path file, Options options) {
        try (Scope scope = new Scope()) {
            return program(scope, Native.COMPILE_FILE, scope.path(file), options.lower(scope));
        }
    }

    /** Compiles the standard library. */
    public Program std() {
        return std(Options.DEFAULT);
    }

    /** Compiles the standard library, with options. */
    public Program std(Options options) {
        try (Scope scope = new Scope()) {
            return program(scope, Native.COMPILE_STD, options.lower(scope));
        }
    }

    private Program program(Scope scope, Downcall compiler, Object... args) {
        return new Program(handle.share(), scope.make(compiler, args));
    }

    /** Makes a buffer of zeros. */
    public Buffer allocate(Scalar type, long... shape) {
        return new Buffer(handle, Element.of(type), shape);
    }

    /** Makes a buffer of structs or vectors, all zeros. */
    public Buffer allocate(MemoryLayout element, long... shape) {
        return new Buffer(handle, Element.of(element), shape);
    }

    /** Makes a buffer that holds a copy of an array, an {@link Arg}, or any device's buffer. */
    public Buffer upload(Object source) {
        Arg arg = Arg.of(source);
        Buffer buffer = new Buffer(handle, arg.elementOfArray(), arg.shape).write(arg);
        // Any stream may use it next.
        try (DeviceStream stream = defaultStream(); DeviceEvent written = stream.record()) {
            written.await();
        }
        return buffer;
    }

    /**
     * Applies a file from {@code ambi tune} to later calls, and to entries prepared from now on.
     * Null goes back to the defaults.
     */
    public void loadTuning(Path file) {
        try (Scope scope = new Scope()) {
            MemorySegment tuning = MemorySegment.NULL;
            if (file != null)
                tuning = scope.releasing(Native.TUNING_RELEASE,
                                         scope.make(Native.TUNING_LOAD, scope.path(file)));
            scope.check(Native.DEVICE_SET_TUNING, handle.borrow(scope), tuning);
        }
    }

    /** Makes a stream, whose work may run beside that of others. */
    public DeviceStream newStream() {
        try (Scope scope = new Scope()) {
            return new DeviceStream(scope.make(Native.STREAM_CREATE, handle.borrow(scope)));
        }
    }

    /** Where work goes unless it is given a stream. */
    public DeviceStream defaultStream() {
        try (Scope scope = new Scope()) {
            MemorySegment stream = Native.DEVICE_STREAM.pointer(handle.borrow(scope));
            return new DeviceStream(Native.STREAM_RETAIN.pointer(stream));
        }
    }

    /** Waits for every launch so far on the default stream, and throws a fault in any of them. */
    public void await() {
        try (Scope scope = new Scope()) {
            scope.check(Native.STREAM_WAIT, Native.DEVICE_STREAM.pointer(handle.borrow(scope)));
        }
    }

    /** Lets go of the device. Its programs and buffers go on working. */
    @Override
    public void close() {
        handle.close();
    }
}
