package ambi;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** A kernel or host function whose compile-time arguments are settled. */
public final class Entry implements AutoCloseable {
    private final Handle handle;
    private final List<Parameter> parameters;
    private final List<List<Element.Field>> fields;
    private final DeviceStream stream;

    Entry(MemorySegment pointer, List<Parameter> parameters) {
        this.parameters = parameters;
        fields = new ArrayList<>();
        stream = null;
        MemorySegment signature = Native.ENTRY_SIGNATURE.pointer(pointer);
        for (long i = 0; i < parameters.size(); i++) {
            fields.add(new ArrayList<>());
            Element.gatherReflected(Native.SIGNATURE_PARAMETER_TYPE.pointer(signature, i), 0,
                                    fields.getLast());
        }
        handle = new Handle("entry", Native.ENTRY_RETAIN, Native.ENTRY_RELEASE, pointer);
    }

    private Entry(Entry entry, DeviceStream stream) {
        handle = entry.handle;
        parameters = entry.parameters;
        fields = entry.fields;
        this.stream = stream;
    }

    /** The same entry, whose calls and launches go to that stream. Closing one closes both. */
    public Entry on(DeviceStream stream) {
        return new Entry(this, Objects.requireNonNull(stream));
    }

    /** As {@link Program#call}. */
    public void call(Object... args) {
        run(Native.ENTRY_CALL, args);
    }

    /**
     * Queues the entry and does not wait, so every array must be a {@link Buffer}. A fault is
     * thrown by whatever next waits for its stream.
     */
    public void launch(Object... args) {
        run(Native.ENTRY_LAUNCH, args);
    }

    private void run(Downcall function, Object[] args) {
        try (Scope scope = new Scope()) {
            MemorySegment entry = handle.borrow(scope);
            MemorySegment queue = DeviceStream.borrow(stream, scope);
            Arguments arguments = new Arguments(scope, args);
            matchStructs(arguments);
            Runnable call =
                () -> scope.check(function, entry, queue, arguments.raw, arguments.count);
            arguments.run(parameters, call);
        }
    }

    /** The library checks a struct's size, and this its fields. */
    void matchStructs(Arguments arguments) {
        for (int i = 0; i < arguments.count; i++) {
            Arg arg = arguments.given.get(i);
            int place = arg.isStruct() ? arguments.place(i, parameters) : -1;
            if (place >= 0 && place < fields.size() &&
                !arg.element.fields().equals(fields.get(place)))
                throw AmbiException.refusal("the layout of the argument `" +
                                            parameters.get(place).name() +
                                            "` does not have the fields of its type");
        }
    }

    /** Lets go of the entry. Launches that are queued still run. */
    @Override
    public void close() {
        handle.close();
    }
}
