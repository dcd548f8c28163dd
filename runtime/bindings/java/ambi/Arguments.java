package ambi;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;

/** One call's array of ambi_arg. The collector moves Java's arrays, so C gets copies. */
final class Arguments {
    // The layout of an ambi_arg.
    private static final long KIND = 0, FLAGS = 4, TYPE = 8, RANK = 12, NAME = 16, VALUE = 24;
    private static final long DATA = 32, BUFFER = 40, OFFSET = 48, ELEMENT_SIZE = 56, SHAPE = 64;
    private static final long STRIDES = 160, SIZE = 192;
    private static final int MAX_AXES = 12, READ_ONLY = 1;

    private enum Kind { OMITTED, SIGNED, UNSIGNED, FLOAT, BOOL, HOST, BUFFER }

    /** A segment's own equality ignores its size. */
    private record Span(MemorySegment memory, long size) {
    }

    final List<Arg> given;
    final MemorySegment raw;
    final long count;
    private final Scope scope;
    private final Map<Span, MemorySegment> copies = new HashMap<>();

    Arguments(Scope scope, Object[] args) {
        this.scope = scope;
        given = Arrays.stream(args).map(Arg::of).toList();
        count = args.length;
        raw = scope.allocate(count * SIZE);
        for (int i = 0; i < count; i++)
            lower(given.get(i), raw.asSlice(i * SIZE, SIZE));
    }

    private void lower(Arg arg, MemorySegment to) {
        if (arg.name != null)
            to.set(ADDRESS, NAME, scope.text(arg.name));
        if (arg.element != null)
            lowerMemory(arg, to);
        else if (arg.value != null)
            lowerNumber(arg.value, to);
    }

    private static void lowerNumber(Object value, MemorySegment to) {
        if (value instanceof Boolean flag)
            setNumber(to, Kind.BOOL, Scalar.BOOL, flag ? 1 : 0);
        else if (value instanceof Float number)
            setNumber(to, Kind.FLOAT, Scalar.F32, Double.doubleToRawLongBits(widen(number)));
        else if (value instanceof Double number)
            setNumber(to, Kind.FLOAT, Scalar.F64, Double.doubleToRawLongBits(number));
        else if (value instanceof Integer || value instanceof Short || value instanceof Byte)
            setNumber(to, Kind.SIGNED, Scalar.I32, ((Number)value).longValue());
        else if (value instanceof Long number)
            setNumber(to, Kind.SIGNED, Scalar.I64, number);
        else if (value instanceof MemorySegment)
            throw AmbiException.refusal("a segment has no type: pass Arg.of(segment, layout)");
        else if (!(value instanceof BigInteger big))
            throw AmbiException.refusal(value.getClass().getName() +
                                        " is not a number, a primitive array, a Buffer or an Arg");
        else if (big.bitLength() < Long.SIZE)
            setNumber(to, Kind.SIGNED, Scalar.I64, big.longValue());
        else if (big.bitLength() == Long.SIZE && big.signum() > 0)
            setNumber(to, Kind.UNSIGNED, Scalar.U64, big.longValue());
        else
            throw AmbiException.refusal(big + " does not fit in 64 bits");
    }

    /** Native code can make a thread read a subnormal float as zero, so that goes by its bits. */
    private static double widen(float number) {
        int bits = Float.floatToRawIntBits(number);
        boolean isSubnormal = (bits & 0x7f800000) == 0;
        return isSubnormal ? Math.copySign((bits & 0x7fffff) * 0x1p-149, bits) : number;
    }

    private static void setNumber(MemorySegment to, Kind kind, Scalar type, long bits) {
        to.set(JAVA_INT, KIND, kind.ordinal());
        to.set(JAVA_INT, TYPE, type.kind());
        to.set(JAVA_LONG, VALUE, bits);
    }

    private void lowerMemory(Arg arg, MemorySegment to) {
        LongStream axes = arg.element.axes().stream().mapToLong(Long::longValue);
        long[] shape = LongStream.concat(Arrays.stream(arg.shape), axes).toArray();
        if (shape.length > MAX_AXES)
            throw AmbiException.refusal("an array may have at most " + MAX_AXES + " axes");
        MemorySegment.copy(shape, 0, to, JAVA_LONG, SHAPE, shape.length);
        to.set(JAVA_INT, RANK, shape.length);
        to.set(JAVA_INT, FLAGS, arg.isReadOnly ? READ_ONLY : 0);
        to.set(JAVA_INT, TYPE, arg.element.kind());
        to.set(JAVA_LONG, ELEMENT_SIZE, arg.element.bytes());
        long offset = arg.strides == null ? 0 : arg.strides.offset();
        if (arg.strides != null)
            to.set(ADDRESS, STRIDES,
                   scope.copy(MemorySegment.ofArray(arg.strides.through(arg.element))));
        if (arg.value instanceof Buffer buffer) {
            to.set(JAVA_LONG, OFFSET, offset);
            to.set(JAVA_INT, KIND, Kind.BUFFER.ordinal());
            to.set(ADDRESS, BUFFER, buffer.handle.borrow(scope));
        } else {
            to.set(JAVA_INT, KIND, Kind.HOST.ordinal());
            to.set(ADDRESS, DATA, copyOf((MemorySegment)arg.value).asSlice(offset));
        }
    }

    /** An array that is given twice has one copy, so the rules on overlap apply to it. */
    private MemorySegment copyOf(MemorySegment memory) {
        return copies.computeIfAbsent(new Span(memory, memory.byteSize()),
                                      span -> scope.copy(memory));
    }

    /** The index of the parameter that an argument is for, which may be out of range. */
    int place(int index, List<Parameter> parameters) {
        String name = given.get(index).name;
        return name == null ? index
                            : parameters.stream().map(Parameter::name).toList().indexOf(name);
    }

    private List<Arg> written(List<Parameter> parameters) {
        List<Arg> written = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            if (!(given.get(i).value instanceof MemorySegment))
                continue;
            int place = place(i, parameters);
            if (place >= 0 && place < parameters.size() && parameters.get(place).isWritten())
                written.add(given.get(i));
        }
        return written;
    }

    /** Makes the call on the copies, and if it succeeds brings back what it may have written. */
    void run(List<Parameter> parameters, Runnable call) {
        List<Arg> written = written(parameters);
        written.forEach(arg -> refuseOverlap((MemorySegment)arg.value));
        call.run();
        written.forEach(this::bringBack);
    }

    private void bringBack(Arg arg) {
        MemorySegment memory = (MemorySegment)arg.value;
        if (arg.strides == null)
            memory.copyFrom(copyOf(memory));
        else
            arg.strides.copy(copyOf(memory), memory, arg.shape, arg.element.bytes());
    }

    /** Separate copies would hide it from the library. */
    private void refuseOverlap(MemorySegment written) {
        for (Span other : copies.keySet())
            if (!other.equals(new Span(written, written.byteSize())) &&
                other.memory().asOverlappingSlice(written).isPresent())
                throw AmbiException.refusal("a segment that may be written overlaps another");
    }
}
