package ambi;

import java.util.Map;

/** Ambi's scalar types. */
public enum Scalar {
    BOOL(Native.AMBI_BOOL, 1),
    I8(Native.AMBI_I8, 1),
    I16(Native.AMBI_I16, 2),
    I32(Native.AMBI_I32, 4),
    I64(Native.AMBI_I64, 8),
    U8(Native.AMBI_U8, 1),
    U16(Native.AMBI_U16, 2),
    U32(Native.AMBI_U32, 4),
    U64(Native.AMBI_U64, 8),
    F16(Native.AMBI_F16, 2),
    BF16(Native.AMBI_BF16, 2),
    F32(Native.AMBI_F32, 4),
    F64(Native.AMBI_F64, 8),
    F8E4M3(Native.AMBI_F8E4M3, 1),
    F8E5M2(Native.AMBI_F8E5M2, 1);

    private static final Map<Class<?>, Scalar> PRIMITIVES =
        Map.of(boolean.class, BOOL, byte.class, I8, short.class, I16, char.class, U16, int.class,
               I32, long.class, I64, float.class, F32, double.class, F64);
    private static final Map<Scalar, Scalar> CARRIERS =
        Map.of(BOOL, I8, U8, I8, U16, I16, F16, I16, BF16, I16, U32, I32, U64, I64, F8E4M3, I8,
               F8E5M2, I8);

    private final int kind, bytes;

    Scalar(int kind, int bytes) {
        this.kind = kind;
        this.bytes = bytes;
    }

    int bytes() {
        return bytes;
    }

    int kind() {
        return kind;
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
