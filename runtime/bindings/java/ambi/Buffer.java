package ambi;

import java.lang.foreign.MemorySegment;
import java.util.Objects;

/** An array in a device's memory, made by {@link Device#allocate} or {@link Device#upload}. */
public final class Buffer implements AutoCloseable {
    final Handle handle;
    final Element element;
    private final long[] shape;
    private final long bytes;
    private final DeviceStream stream;

    Buffer(Handle device, Element element, long[] shape) {
        this.element = element;
        stream = null;
        this.shape = shape.clone();
        bytes = element.bytes(this.shape);
        try (Scope scope = new Scope()) {
            MemorySegment pointer = scope.make(Native.BUFFER_CREATE, device.borrow(scope), bytes);
            handle = new Handle("buffer", Native.BUFFER_RETAIN, Native.BUFFER_RELEASE, pointer);
        }
    }

    private Buffer(Buffer buffer, DeviceStream stream) {
        handle = buffer.handle;
        element = buffer.element;
        shape = buffer.shape;
        bytes = buffer.bytes;
        this.stream = stream;
    }

    /** The same buffer, cleared, written and read on that stream. Closing one closes both. */
    public Buffer on(DeviceStream stream) {
        return new Buffer(this, Objects.requireNonNull(stream));
    }

    /** The length of each axis. */
    public long[] shape() {
        return shape.clone();
    }

    /** Sets every element to zero. */
    public Buffer clear() {
        try (Scope scope = new Scope()) {
            scope.check(Native.BUFFER_FILL, handle.borrow(scope), 0L, scope.allocate(1), 1L, bytes,
                        DeviceStream.borrow(stream, scope));
        }
        return this;
    }

    /** Replaces all the elements with those of an array, an {@link Arg}, or any device's buffer. */
    public Buffer write(Object source) {
        Arg arg = counterpart(source);
        try (Scope scope = new Scope()) {
            MemorySegment buffer = handle.borrow(scope);
            if (arg.value instanceof Buffer from)
                scope.check(Native.BUFFER_COPY, buffer, 0L, from.handle.borrow(scope), 0L, bytes,
                            DeviceStream.borrow(stream, scope));
            else
                scope.check(Native.BUFFER_WRITE, buffer, 0L, scope.copy((MemorySegment)arg.value),
                            bytes, DeviceStream.borrow(stream, scope));
        }
        return this;
    }

    /**
     * Waits for its stream, copies all the elements to an array or an {@link Arg}, and gives that.
     */
    public <T> T read(T target) {
        Arg arg = counterpart(target);
        if (!(arg.value instanceof MemorySegment memory) || arg.isReadOnly)
            throw AmbiException.refusal("a buffer is read into host memory that may be written");
        try (Scope scope = new Scope()) {
            MemorySegment copy = scope.allocate(bytes);
            scope.check(Native.BUFFER_READ, handle.borrow(scope), 0L, copy, bytes,
                        DeviceStream.borrow(stream, scope));
            memory.copyFrom(copy);
        }
        return target;
    }

    private Arg counterpart(Object array) {
        Arg arg = Arg.of(array);
        if (arg.bytes() != bytes || !arg.element.isStoredAs(element))
            throw AmbiException.refusal("the buffer has " + bytes + " bytes of " + element +
                                        ", but the other side has " + arg.bytes() + " of " +
                                        arg.element);
        return arg;
    }

    /** Frees the memory, once the launches that use it have run. */
    @Override
    public void close() {
        handle.close();
    }
}
