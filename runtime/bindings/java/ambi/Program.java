package ambi;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** Compiled source, for one device. */
public final class Program implements AutoCloseable {
    /** All of an argument that may decide the fields of a generic struct. */
    private record Form(String name, Object type, int rank) {
        static Form of(Arg arg) {
            if (arg.element != null)
                return new Form(arg.name, arg.element, arg.shape.length);
            return new Form(arg.name, arg.value == null ? null : arg.value.getClass(), 0);
        }
    }

    private final Handle handle;
    private final Handle device;
    private final List<String> warnings;
    private final Set<Map.Entry<String, List<Form>>> matched = ConcurrentHashMap.newKeySet();

    Program(Handle device, MemorySegment pointer) {
        this.device = device;
        warnings = Stream
                       .iterate(Native.PROGRAM_WARNINGS.pointer(pointer),
                                each -> each.address() != 0, Native.DIAGNOSTIC_NEXT::pointer)
                       .map(each -> Native.DIAGNOSTIC_RENDER.text(each, Native.AMBI_STYLE_PLAIN))
                       .toList();
        handle = new Handle("program", Native.PROGRAM_RETAIN, Native.PROGRAM_RELEASE, pointer);
    }

    /** What the compiler warned of. */
    public List<String> warnings() {
        return warnings;
    }

    /**
     * Runs an entry, by its name or a spelling such as {@code sort[u32]}, and waits. An argument is
     * a number or a boolean; an array of numbers, which is moved to the device and back as its
     * parameter's mode requires; a {@link Buffer}; an {@link Arg}; or null, for an {@code out} that
     * is not wanted.
     */
    public void call(String entry, Object... args) {
        try (Scope scope = new Scope()) {
            MemorySegment program = handle.borrow(scope);
            MemorySegment name = scope.text(entry);
            Arguments arguments = new Arguments(scope, args);
            matchStructs(scope, entry, arguments);
            Runnable call = ()
                -> scope.check(Native.CALL, device.borrow(scope), program, name, arguments.raw,
                               arguments.count);
            arguments.run(Parameter.allOf(program, name), call);
        }
    }

    /**
     * Calls a host function, and gives the number or boolean that it returns. For a type that Java
     * lacks, pass {@link #call} an array of one element as the last argument.
     */
    @SuppressWarnings("unchecked") // float.class is a Class<Float>, but cannot cast to one
    public <T> T result(Class<T> type, String entry, Object... args) {
        Class<?> primitive = MethodType.methodType(type).unwrap().returnType();
        Scalar scalar = Scalar.of(primitive);
        Object result = scalar == Scalar.BOOL ? new byte[1] : Array.newInstance(primitive, 1);
        call(entry, Scope.append(args, Arg.named("result", result).as(scalar)));
        Object value = Array.get(result, 0);
        return (T)(scalar == Scalar.BOOL ? Boolean.valueOf((byte)value != 0) : value);
    }

    /** Checks an entry once for many launches. Any arguments serve to infer its type parameters. */
    public Entry prepare(String entry, Object... args) {
        try (Scope scope = new Scope()) {
            return prepareLowered(scope, entry, new Arguments(scope, args));
        }
    }

    private Entry prepareLowered(Scope scope, String entry, Arguments arguments) {
        MemorySegment program = handle.borrow(scope);
        MemorySegment name = scope.text(entry);
        MemorySegment prepared = scope.make(Native.ENTRY_PREPARE, device.borrow(scope), program,
                                            name, arguments.raw, arguments.count);
        return new Entry(prepared, Parameter.allOf(program, name));
    }

    /** Only a prepared entry tells its fields, so each form of a call with structs costs one. */
    private void matchStructs(Scope scope, String entry, Arguments arguments) {
        if (arguments.given.stream().noneMatch(Arg::isStruct))
            return;
        var call = Map.entry(entry, arguments.given.stream().map(Form::of).toList());
        if (matched.contains(call))
            return;
        try (Entry prepared = prepareLowered(scope, entry, arguments)) {
            prepared.matchStructs(arguments);
        }
        matched.add(call);
    }

    /** Lets go of the program. Entries that were prepared from it go on working. */
    @Override
    public void close() {
        handle.close();
        device.close();
    }
}
