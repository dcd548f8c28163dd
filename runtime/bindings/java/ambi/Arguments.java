package ambi;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import ambi.Native.RawArg;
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
        raw = scope.allocate(count * RawArg.BYTES);
        for (int i = 0; i < count; i++)
            lower(given.get(i), raw.asSlice(i * RawArg.BYTES, RawArg.BYTES));
    }

    private void lower(Arg arg, MemorySegment to) {
        if (arg.name != null)
            to.set(ADDRESS, RawArg.NAME, scope.text(arg.name));
        if (arg.element != null)
            lowerMemory(arg, to);
        else if (arg.value != null)
            lowerNumber(arg.value, to);
    }

    private static void lowerNumber(Object value, MemorySegment to) {
        if (value instanceof Boolean flag)
            setNumber(to, Native.AMBI_ARG_BOOL, Scalar.BOOL, flag ? 1 : 0);
        else if (value instanceof Float number)
            setNumber(to, Native.AMBI_ARG_FLOAT, Scalar.F32,
                      Double.doubleToRawLongBits(widen(number)));
        else if (value instanceof Double number)
            setNumber(to, Native.AMBI_ARG_FLOAT, Scalar.F64, Double.doubleToRawLongBits(number));
        else if (value instanceof Integer || value instanceof Short || value instanceof Byte)
            setNumber(to, Native.AMBI_ARG_SIGNED, Scalar.I32, ((Number)value).longValue());
        else if (value instanceof Long number)
            setNumber(to, Native.AMBI_ARG_SIGNED, Scalar.I64, number);
        else if (value instanceof MemorySegment)
            throw AmbiException.refusal("a segment has no type: pass Arg.of(segment, layout)");
        else if (!(value instanceof BigInteger big))
            throw AmbiException.refusal(value.getClass().getName() +
                                        " is not a number, a primitive array, a Buffer or an Arg");
        else if (big.bitLength() < Long.SIZE)
            setNumber(to, Native.AMBI_ARG_SIGNED, Scalar.I64, big.longValue());
        else if (big.bitLength() == Long.SIZE && big.signum() > 0)
            setNumber(to, Native.AMBI_ARG_UNSIGNED, Scalar.U64, big.longValue());
        else
            throw AmbiException.refusal(big + " does not fit in 64 bits");
    }

    /** Native code can make a thread read a subnormal float as zero, so that goes by its bits. */
    private static double widen(float number) {
        int bits = Float.floatToRawIntBits(number);
        boolean isSubnormal = (bits & 0x7f800000) == 0;
        return isSubnormal ? Math.copySign((bits & 0x7fffff) * 0x1p-149, bits) : number;
    }

    private static void setNumber(MemorySegment to, int kind, Scalar type, long bits) {
        to.set(JAVA_INT, RawArg.KIND, kind);
        to.set(JAVA_INT, RawArg.TYPE, type.kind());
        to.set(JAVA_LONG, RawArg.VALUE_I, bits);
    }

    private void lowerMemory(Arg arg, MemorySegment to) {
        LongStream axes = arg.element.axes().stream().mapToLong(Long::longValue);
        long[] shape = LongStream.concat(Arrays.stream(arg.shape), axes).toArray();
        if (shape.length > Native.AMBI_MAX_AXES)
            throw AmbiException.refusal("an array may have at most " + Native.AMBI_MAX_AXES +
                                        " axes");
        MemorySegment.copy(shape, 0, to, JAVA_LONG, RawArg.SHAPE, shape.length);
        to.set(JAVA_INT, RawArg.RANK, shape.length);
        to.set(JAVA_INT, RawArg.FLAGS, arg.isReadOnly ? Native.AMBI_READ_ONLY : 0);
        to.set(JAVA_INT, RawArg.TYPE, arg.element.kind());
        to.set(JAVA_LONG, RawArg.ELEMENT_SIZE, arg.element.bytes());
        long offset = arg.strides == null ? 0 : arg.strides.offset();
        if (arg.strides != null)
            to.set(ADDRESS, RawArg.STRIDES,
                   scope.copy(MemorySegment.ofArray(arg.strides.through(arg.element))));
        if (arg.value instanceof Buffer buffer) {
            to.set(JAVA_LONG, RawArg.OFFSET, offset);
            to.set(JAVA_INT, RawArg.KIND, Native.AMBI_ARG_BUFFER);
            to.set(ADDRESS, RawArg.BUFFER, buffer.handle.borrow(scope));
        } else {
            to.set(JAVA_INT, RawArg.KIND, Native.AMBI_ARG_HOST);
            to.set(ADDRESS, RawArg.DATA, copyOf((MemorySegment)arg.value).asSlice(offset));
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
