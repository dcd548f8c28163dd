package ambi;

import java.lang.foreign.MemorySegment;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;

/** Owns one reference to an object of the C library, until it is closed or collected. */
final class Handle {
    private static final Cleaner CLEANER = Cleaner.create();

    private final String noun;
    private final Downcall retain;
    private final Downcall release;
    private final Cleaner.Cleanable cleanable;
    private MemorySegment pointer;

    Handle(String noun, Downcall retain, Downcall release, MemorySegment pointer) {
        this.noun = noun;
        this.retain = retain;
        this.release = release;
        this.pointer = pointer;
        cleanable = CLEANER.register(this, () -> release.invoke(pointer));
    }

    private synchronized MemorySegment retained() {
        if (pointer == null)
            throw new IllegalStateException("the " + noun + " is closed");
        try {
            return retain.pointer(pointer);
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** Gives the scope a reference of its own, so that a close meanwhile is harmless. */
    MemorySegment borrow(Scope scope) {
        return scope.releasing(release, retained());
    }

    Handle share() {
        return new Handle(noun, retain, release, retained());
    }

    synchronized void close() {
        pointer = null;
        cleanable.clean();
    }
}
