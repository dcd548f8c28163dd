package ambi;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Keeps the memory and the references that one call into C needs, until it is over. */
final class Scope implements AutoCloseable {
    private static final long WIDEST_ALIGNMENT = 16;

    private final Arena arena = Arena.ofConfined();
    private final List<Runnable> releases = new ArrayList<>();

    MemorySegment allocate(long size) {
        return arena.allocate(size, WIDEST_ALIGNMENT);
    }

    MemorySegment copy(MemorySegment from) {
        return allocate(from.byteSize()).copyFrom(from);
    }

    MemorySegment text(String text) {
        if (text.indexOf(0) >= 0)
            throw AmbiException.refusal("a name holds a NUL character");
        return arena.allocateFrom(text);
    }

    /** Throws for one in a jar or another file system, whose name would mean some other file. */
    MemorySegment path(Path path) {
        return text(path.toFile().getPath());
    }

    MemorySegment releasing(Downcall release, MemorySegment pointer) {
        releases.add(() -> release.invoke(pointer));
        return pointer;
    }

    /** Calls a function that takes an error last. */
    void check(Downcall function, Object... args) {
        MemorySegment slot = arena.allocate(ValueLayout.ADDRESS);
        int status = (int)function.number(append(args, slot));
        if (status == Native.AMBI_OK)
            return;
        MemorySegment error = releasing(Native.ERROR_RELEASE, slot.get(ValueLayout.ADDRESS, 0));
        throw new AmbiException(AmbiException.Status.of(status), Native.ERROR_MESSAGE.text(error));
    }

    /** Calls a function that takes the place for a new handle, and then an error. */
    MemorySegment make(Downcall function, Object... args) {
        MemorySegment slot = arena.allocate(ValueLayout.ADDRESS);
        check(function, append(args, slot));
        return slot.get(ValueLayout.ADDRESS, 0);
    }

    static Object[] append(Object[] args, Object last) {
        Object[] all = Arrays.copyOf(args, args.length + 1, Object[].class);
        all[args.length] = last;
        return all;
    }

    @Override
    public void close() {
        releases.forEach(Runnable::run);
        arena.close();
    }
}
