package ambi;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.time.Duration;

/** A point in a stream's work, from {@link DeviceStream#record}. It reports no kernel's fault. */
public final class DeviceEvent implements AutoCloseable {
    final Handle handle;

    DeviceEvent(MemorySegment pointer) {
        handle = new Handle("event", Native.EVENT_RETAIN, Native.EVENT_RELEASE, pointer);
    }

    /** Waits until it is reached. */
    public void await() {
        try (Scope scope = new Scope()) {
            scope.check(Native.EVENT_WAIT, handle.borrow(scope));
        }
    }

    /** Asks, and does not wait. */
    public boolean isReached() {
        try (Scope scope = new Scope()) {
            MemorySegment reached = scope.allocate(Integer.BYTES);
            scope.check(Native.EVENT_QUERY, handle.borrow(scope), reached);
            return reached.get(ValueLayout.JAVA_INT, 0) != 0;
        }
    }

    /** Waits for both, and gives the time between them by the device's clock. */
    public Duration since(DeviceEvent start) {
        try (Scope scope = new Scope()) {
            MemorySegment seconds = scope.allocate(Double.BYTES);
            scope.check(Native.EVENT_ELAPSED, start.handle.borrow(scope), handle.borrow(scope),
                        seconds);
            return Duration.ofNanos(Math.round(seconds.get(ValueLayout.JAVA_DOUBLE, 0) * 1e9));
        }
    }

    /** Lets go of the event. */
    @Override
    public void close() {
        handle.close();
    }
}
