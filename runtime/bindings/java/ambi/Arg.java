package ambi;

import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.Objects;

/** An argument with a name, a shape or other qualities. Each method gives a changed copy. */
public final class Arg {
    final String name;
    /** Null, a number, a Boolean, a MemorySegment or a Buffer. */
    final Object value;
    /** Null unless the value is memory. */
    final Element element;
    final long[] shape;
    /** Null unless it is from {@link #strided}. */
    final Strides strides;
    final boolean isReadOnly;

    private Arg(String name, Object value, Element element, long[] shape, boolean isReadOnly) {
        this(name, value, element, shape, null, isReadOnly);
    }

    private Arg(String name, Object value, Element element, long[] shape, Strides strides,
                boolean isReadOnly) {
        this.name = name;
        this.value = value;
        this.element = element;
        this.shape = shape;
        this.strides = strides;
        this.isReadOnly = isReadOnly;
    }

    /** From anything that {@link Program#call} takes. */
    public static Arg of(Object value) {
        if (value instanceof Arg arg)
            return arg;
        if (value instanceof Buffer buffer)
            return new Arg(null, buffer, buffer.element, buffer.shape(), false);
        if (value == null || !value.getClass().isArray())
            return new Arg(null, value, null, null, false);
        MemorySegment memory = segmentOf(value);
        Element element = Element.of(Scalar.of(value.getClass().componentType()));
        return new Arg(null, memory, element, new long[] {Array.getLength(value)}, false);
    }

    /** An array of structs, vectors or scalars. One of a single element will do for a value. */
    public static Arg of(MemorySegment memory, MemoryLayout layout) {
        Element element = Element.of(layout);
        if (memory.byteSize() % element.bytes() != 0)
            throw AmbiException.refusal("a segment's size is no multiple of its element's");
        long[] shape = {memory.byteSize() / element.bytes()};
        return new Arg(null, memory, element, shape, memory.isReadOnly());
    }

    /** An argument, or a size that no input fixes, by name. Such arguments come last. */
    public static Arg named(String name, Object value) {
        Arg arg = of(value);
        return new Arg(Objects.requireNonNull(name), arg.value, arg.element, arg.shape, arg.strides,
                       arg.isReadOnly);
    }

    private static MemorySegment segmentOf(Object array) {
        if (array instanceof byte[] bytes)
            return MemorySegment.ofArray(bytes);
        if (array instanceof short[] shorts)
            return MemorySegment.ofArray(shorts);
        if (array instanceof char[] chars)
            return MemorySegment.ofArray(chars);
        if (array instanceof int[] ints)
            return MemorySegment.ofArray(ints);
        if (array instanceof long[] longs)
            return MemorySegment.ofArray(longs);
        if (array instanceof float[] floats)
            return MemorySegment.ofArray(floats);
        if (array instanceof double[] doubles)
            return MemorySegment.ofArray(doubles);
        throw AmbiException.refusal(
            "a " + array.getClass().getSimpleName() +
            " is not one contiguous array of numbers: see Arg.shaped and Arg.as");
    }

    /** With a row-major shape of just as many elements. A vector's lanes may be its last axis. */
    public Arg shaped(long... shape) {
        long[] copy = shape.clone();
        if (bytes() != element.bytes(copy))
            throw AmbiException.refusal("the shape " + Arrays.toString(copy) + " does not suit " +
                                        bytes() / element.bytes() + " elements");
        return new Arg(name, value, element, copy, isReadOnly);
    }

    /**
     * A view whose element (i, j, ...) is the one at {@code offset + i * strides[0] + j *
     * strides[1]
     * + ...}. A stride may be negative, or 0 for an {@code in} parameter.
     */
    public Arg strided(long offset, long[] shape, long[] strides) {
        long[] copy = shape.clone();
        long count = bytes() / element.bytes();
        return new Arg(name, value, element, copy,
                       Strides.within(count, element.bytes(), offset, copy, strides), isReadOnly);
    }

    /** With the same bits as a type that Java lacks: an int[] as U32, a short[] as F16. */
    public Arg as(Scalar type) {
        return new Arg(name, value, elementOfArray().as(type), shape, strides, isReadOnly);
    }

    /** So that a parameter that may write to it refuses it. */
    public Arg readOnly() {
        return new Arg(name, value, element, shape, strides, true);
    }

    Element elementOfArray() {
        if (element == null)
            throw AmbiException.refusal("an array, a buffer or Arg.of(segment, layout) is needed");
        return element;
    }

    long bytes() {
        if (strides != null)
            throw AmbiException.refusal("a strided view can only be an argument of an entry");
        return elementOfArray().bytes(shape);
    }

    boolean isStruct() {
        return element != null && element.isStruct();
    }
}
