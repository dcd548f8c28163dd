package ambi;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandles;

/** Lets {@link Thread#interrupt} stop a call. The library asks on the thread that made it. */
@SuppressWarnings("restricted")
final class Interrupts {
    private static final MemorySegment CALLBACK = link();

    private Interrupts() {
    }

    static void allow(MemorySegment device) {
        Native.DEVICE_SET_INTERRUPT.invoke(device, CALLBACK, MemorySegment.NULL);
    }

    private static int isInterrupted(MemorySegment context) {
        return Thread.currentThread().isInterrupted() ? 1 : 0;
    }

    private static MemorySegment link() {
        var descriptor = FunctionDescriptor.of(ValueLayout.JAVA_INT, ValueLayout.ADDRESS);
        try {
            var target = MethodHandles.lookup().findStatic(Interrupts.class, "isInterrupted",
                                                           descriptor.toMethodType());
            return Linker.nativeLinker().upcallStub(target, descriptor, Arena.global());
        } catch (ReflectiveOperationException e) {
            throw new AssertionError("the method is above", e);
        }
    }
}
