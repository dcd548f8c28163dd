package ambi;

import java.lang.foreign.MemorySegment;

/** A queue of work that runs in order. {@link Entry#on} and {@link Buffer#on} give it work. */
public final class DeviceStream implements AutoCloseable {
    private final Handle handle;

    DeviceStream(MemorySegment pointer) {
        handle = new Handle("stream", Native.STREAM_RETAIN, Native.STREAM_RELEASE, pointer);
    }

    /** Null is the default stream. */
    static MemorySegment borrow(DeviceStream stream, Scope scope) {
        return stream == null ? MemorySegment.NULL : stream.handle.borrow(scope);
    }

    /** Waits for its work, and throws a fault in any of it. */
    public void await() {
        try (Scope scope = new Scope()) {
            scope.check(Native.STREAM_WAIT, handle.borrow(scope));
        }
    }

    /** Makes an event that is reached when all that the stream now holds is done. */
    public DeviceEvent record() {
        try (Scope scope = new Scope()) {
            return new DeviceEvent(scope.make(Native.EVENT_RECORD, handle.borrow(scope)));
        }
    }

    /** Holds back its later work until the event, which may be another device's, is reached. */
    public void after(DeviceEvent event) {
        try (Scope scope = new Scope()) {
            scope.check(Native.STREAM_AFTER, handle.borrow(scope), event.handle.borrow(scope));
        }
    }

    /** Records the work that the stream is given while the action runs, and runs none of it. */
    public DeviceGraph capture(Runnable action) {
        try (Scope scope = new Scope()) {
            MemorySegment stream = handle.borrow(scope);
            scope.check(Native.GRAPH_BEGIN, stream);
            try {
                action.run();
            } catch (Throwable e) {
                abandon(scope, stream, e);
                throw e;
            }
            return new DeviceGraph(scope.make(Native.GRAPH_END, stream));
        }
    }

    private static void abandon(Scope scope, MemorySegment stream, Throwable cause) {
        try {
            scope.releasing(Native.GRAPH_RELEASE, scope.make(Native.GRAPH_END, stream));
        } catch (AmbiException e) {
            cause.addSuppressed(e);
        }
    }

    /** Lets go of the stream. Its work still runs, and this may wait for it. */
    @Override
    public void close() {
        handle.close();
    }
}
