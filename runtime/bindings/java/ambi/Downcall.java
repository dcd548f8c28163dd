package ambi;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;

/**
 * A function of the C API. A signature is the result, a colon and the parameters, in the letters v
 * for void, i for int, l for a 64-bit integer, d for double and p for a pointer.
 */
@SuppressWarnings("restricted")
final class Downcall {
    private static final SymbolLookup LIBRARY = Library.load();

    private final String symbol, signature;
    private volatile MethodHandle linked;

    Downcall(String symbol, String signature) {
        this.symbol = symbol;
        this.signature = signature;
    }

    private static MemoryLayout layout(int letter) {
        if (letter == 'p')
            return ValueLayout.ADDRESS;
        if (letter == 'd')
            return ValueLayout.JAVA_DOUBLE;
        return letter == 'i' ? ValueLayout.JAVA_INT : ValueLayout.JAVA_LONG;
    }

    private MethodHandle link() {
        MemoryLayout[] parameters =
            signature.chars().skip(2).mapToObj(Downcall::layout).toArray(MemoryLayout[] ::new);
        FunctionDescriptor descriptor =
            signature.charAt(0) == 'v'
                ? FunctionDescriptor.ofVoid(parameters)
                : FunctionDescriptor.of(layout(signature.charAt(0)), parameters);
        MemorySegment address =
            LIBRARY.find(symbol).orElseThrow(() -> new UnsatisfiedLinkError(symbol));
        MethodHandle handle = Linker.nativeLinker().downcallHandle(address, descriptor);
        return handle.asType(handle.type().generic()).asSpreader(Object[].class, parameters.length);
    }

    Object invoke(Object... args) {
        if (linked == null)
            linked = link();
        try {
            return (Object)linked.invokeExact(args);
        } catch (RuntimeException | Error e) {
            throw e;
        } catch (Throwable e) {
            throw new AssertionError("C throws nothing", e);
        }
    }

    MemorySegment pointer(Object... args) {
        return (MemorySegment)invoke(args);
    }

    long number(Object... args) {
        return ((Number)invoke(args)).longValue();
    }

    String text(Object... args) {
        MemorySegment text = pointer(args);
        return text.address() == 0 ? null : text.reinterpret(Long.MAX_VALUE).getString(0);
    }
}
