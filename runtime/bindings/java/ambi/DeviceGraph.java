package ambi;

import java.lang.foreign.MemorySegment;

/** Work that {@link DeviceStream#capture} recorded. It keeps its stream and its buffers alive. */
public final class DeviceGraph implements AutoCloseable {
    private final Handle handle;

    DeviceGraph(MemorySegment pointer) {
        handle = new Handle("graph", Native.GRAPH_RETAIN, Native.GRAPH_RELEASE, pointer);
    }

    /** Queues it all, on the stream that recorded it. */
    public void launch() {
        try (Scope scope = new Scope()) {
            scope.check(Native.GRAPH_LAUNCH, handle.borrow(scope));
        }
    }

    /** Lets go of the graph. Launches that are queued still run. */
    @Override
    public void close() {
        handle.close();
    }
}
