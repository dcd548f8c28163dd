package ambi;

import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.PaddingLayout;
import java.lang.foreign.SequenceLayout;
import java.lang.foreign.StructLayout;
import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;

/** The type of an array's elements: a scalar with any axes of its own, or else a struct. */
record Element(Scalar scalar, List<Long> axes, List<Field> fields, long bytes) {
    /** One scalar, at any depth of a struct. */
    record Field(long offset, Scalar carrier) {
    }

    static Element of(Scalar scalar) {
        return new Element(scalar, List.of(), List.of(), scalar.bytes());
    }

    static Element of(MemoryLayout layout) {
        if (layout.byteSize() == 0)
            throw AmbiException.refusal("an element's layout is empty");
        List<Long> axes = new ArrayList<>();
        MemoryLayout inner = layout;
        for (; inner instanceof SequenceLayout sequence; inner = sequence.elementLayout())
            axes.add(sequence.elementCount());
        if (inner instanceof ValueLayout value)
            return new Element(scalarOf(value), axes, List.of(), layout.byteSize());
        List<Field> fields = new ArrayList<>();
        gather(layout, 0, fields);
        return new Element(null, List.of(), fields, layout.byteSize());
    }

    private static Scalar scalarOf(ValueLayout layout) {
        if (layout.order() != ByteOrder.nativeOrder())
            throw AmbiException.refusal("a layout is not in the machine's byte order");
        return Scalar.of(layout.carrier());
    }

    private static void gather(MemoryLayout layout, long offset, List<Field> fields) {
        if (layout instanceof ValueLayout value) {
            fields.add(new Field(offset, scalarOf(value).carrier()));
        } else if (layout instanceof SequenceLayout sequence) {
            MemoryLayout part = sequence.elementLayout();
            for (long i = 0; i < sequence.elementCount(); i++)
                gather(part, offset + i * part.byteSize(), fields);
        } else if (layout instanceof StructLayout struct) {
            for (MemoryLayout member : struct.memberLayouts()) {
                gather(member, offset, fields);
                offset += member.byteSize();
            }
        } else if (!(layout instanceof PaddingLayout)) {
            throw AmbiException.refusal("Ambi has no unions");
        }
    }

    /** Adds those of an ambi_type. */
    static void gatherReflected(MemorySegment type, long offset, List<Field> fields) {
        int kind = (int)Native.TYPE_KIND.number(type);
        for (Scalar scalar : Scalar.values())
            if (scalar.kind() == kind)
                fields.add(new Field(offset, scalar.carrier()));
        for (long i = 0; i < Native.TYPE_PART_COUNT.number(type); i++)
            gatherReflected(Native.TYPE_PART.pointer(type, i),
                            offset + Native.TYPE_PART_OFFSET.number(type, i), fields);
    }

    boolean isStruct() {
        return scalar == null;
    }

    int kind() {
        return isStruct() ? Native.AMBI_STRUCT : scalar.kind();
    }

    Element as(Scalar other) {
        if (isStruct() || scalar.carrier() != other.carrier())
            throw AmbiException.refusal("elements of type " + this + " cannot hold " + other);
        return new Element(other, axes, fields, bytes);
    }

    /** Whether the same Java array or layout suits both. */
    boolean isStoredAs(Element other) {
        if (isStruct() || other.isStruct())
            return equals(other);
        return scalar.carrier() == other.scalar.carrier();
    }

    /** The size of an array. */
    long bytes(long[] shape) {
        long total = bytes;
        for (long length : shape) {
            if (length < 0 || length > Long.MAX_VALUE / Math.max(total, 1))
                throw AmbiException.refusal("a shape is negative or larger than any memory");
            total *= length;
        }
        return total;
    }

    @Override
    public String toString() {
        return isStruct() ? "struct" : scalar.toString();
    }
}
