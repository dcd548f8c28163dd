package ambi;

import java.lang.foreign.MemorySegment;
import java.math.BigInteger;
import java.util.Arrays;

/** Where a view's elements lie in its array, in bytes. */
record Strides(long offset, long[] steps) {
    /** From counts of elements, for a view that must lie within {@code count} of them. */
    static Strides within(long count, long size, long offset, long[] shape, long[] strides) {
        if (shape.length != strides.length || Arrays.stream(shape).anyMatch(length -> length < 0))
            throw AmbiException.refusal("each axis needs a stride, and a length of 0 or more");
        long[] steps = new long[shape.length];
        if (Arrays.stream(shape).anyMatch(length -> length == 0))
            return new Strides(0, steps);
        BigInteger low = BigInteger.valueOf(offset), high = low;
        for (int axis = 0; axis < shape.length; axis++) {
            long stride = shape[axis] == 1 ? 0 : strides[axis];
            BigInteger span =
                BigInteger.valueOf(stride).multiply(BigInteger.valueOf(shape[axis] - 1));
            low = low.add(span.min(BigInteger.ZERO));
            high = high.add(span.max(BigInteger.ZERO));
            steps[axis] = stride * size;
        }
        if (low.signum() < 0 || high.compareTo(BigInteger.valueOf(count)) >= 0)
            throw AmbiException.refusal("the view reaches from element " + low + " to " + high +
                                        ", outside its " + count);
        return new Strides(offset * size, steps);
    }

    /** With those of the element's own axes after them. */
    long[] through(Element element) {
        long[] all = Arrays.copyOf(steps, steps.length + element.axes().size());
        long size = element.bytes();
        for (int axis = steps.length; axis < all.length; axis++)
            all[axis] = size /= element.axes().get(axis - steps.length);
        return all;
    }

    /** Leaves the gaps alone, which another thread may be writing. */
    void copy(MemorySegment from, MemorySegment to, long[] shape, long size) {
        copy(from, to, shape, size, 0, offset);
    }

    private void copy(MemorySegment from, MemorySegment to, long[] shape, long size, int axis,
                      long at) {
        if (axis == shape.length)
            MemorySegment.copy(from, at, to, at, size);
        else if (axis == shape.length - 1 && steps[axis] == size)
            MemorySegment.copy(from, at, to, at, size * shape[axis]);
        else
            for (long i = 0; i < shape[axis]; i++)
                copy(from, to, shape, size, axis + 1, at + i * steps[axis]);
    }
}
