package ambi;

import java.util.Map;

/** Ambi's scalar types, in the order of the C API. */
public enum Scalar {
    BOOL(1),
    I8(1),
    I16(2),
    I32(4),
    I64(8),
    U8(1),
    U16(2),
    U32(4),
    U64(8),
    F16(2),
    BF16(2),
    F32(4),
    F64(8);

    private static final Map<Class<?>, Scalar> PRIMITIVES =
        Map.of(boolean.class, BOOL, byte.class, I8, short.class, I16, char.class, U16, int.class,
               I32, long.class, I64, float.class, F32, double.class, F64);
    private static final Map<Scalar, Scalar> CARRIERS =
        Map.of(BOOL, I8, U8, I8, U16, I16, F16, I16, BF16, I16, U32, I32, U64, I64);

    private final int bytes;

    Scalar(int bytes) {
        this.bytes = bytes;
    }

    int bytes() {
        return bytes;
    }

    int kind() {
        return ordinal() + 1;
    }

    static Scalar of(Class<?> primitive) {
        Scalar scalar = PRIMITIVES.get(primitive);
        if (scalar == null)
            throw AmbiException.refusal(primitive.getName() + " is not a type of Ambi's");
        return scalar;
    }

    /** The signed integer or the float that holds these bits in Java. */
    Scalar carrier() {
        return CARRIERS.getOrDefault(this, this);
    }
}
