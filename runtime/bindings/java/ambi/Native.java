package ambi;

import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.util.Locale;

/**
 * The functions of the C API. A signature is the result, a colon and the parameters, in the letters
 * v for void, i for int, l for a 64-bit integer and p for a pointer.
 */
@SuppressWarnings("restricted")
enum Native {
    ERROR_MESSAGE("p:p"),
    ERROR_RELEASE("v:p"),
    DIAGNOSTIC_NEXT("p:p"),
    DIAGNOSTIC_RENDER("p:pi"),
    OPTIONS_CREATE("i:pp"),
    OPTIONS_ADD_INCLUDE("i:ppp"),
    OPTIONS_SET_MATH("v:pi"),
    OPTIONS_SET_UNCHECKED("v:pi"),
    OPTIONS_RELEASE("v:p"),
    COMPILE_BYTES("i:pplppp"),
    COMPILE_FILE("i:pppp"),
    COMPILE_STD("i:ppp"),
    PROGRAM_RETAIN("p:p"),
    PROGRAM_RELEASE("v:p"),
    PROGRAM_WARNINGS("p:p"),
    PROGRAM_FIND_ENTRY("p:pp"),
    DECLARATION_PARAMETER_COUNT("l:p"),
    DECLARATION_PARAMETER_NAME("p:pl"),
    DECLARATION_PARAMETER_MODE("i:pl"),
    SIGNATURE_PARAMETER_TYPE("p:pl"),
    TYPE_KIND("i:p"),
    TYPE_PART_COUNT("l:p"),
    TYPE_PART("p:pl"),
    TYPE_PART_OFFSET("l:pl"),
    DEVICE_LIST_CREATE("i:pp"),
    DEVICE_LIST_COUNT("l:p"),
    DEVICE_LIST_AT("p:pl"),
    DEVICE_LIST_RELEASE("v:p"),
    DEVICE_INFO_TEXT("p:pi"),
    DEVICE_INFO_NUMBER("l:pi"),
    DEVICE_OPEN("i:ppp"),
    DEVICE_RETAIN("p:p"),
    DEVICE_RELEASE("v:p"),
    DEVICE_GET_INFO("p:p"),
    DEVICE_FALLBACK_REASON("p:p"),
    DEVICE_SET_INTERRUPT("v:ppp"),
    DEVICE_SET_TUNING("i:ppp"),
    TUNING_LOAD("i:ppp"),
    TUNING_RELEASE("v:p"),
    DEVICE_STREAM("p:p"),
    STREAM_WAIT("i:pp"),
    BUFFER_CREATE("i:plpp"),
    BUFFER_RETAIN("p:p"),
    BUFFER_RELEASE("v:p"),
    BUFFER_WRITE("i:plplpp"),
    BUFFER_READ("i:plplpp"),
    BUFFER_FILL("i:plpllpp"),
    BUFFER_COPY("i:plpllpp"),
    CALL("i:pppplp"),
    ENTRY_PREPARE("i:pppplpp"),
    ENTRY_RETAIN("p:p"),
    ENTRY_RELEASE("v:p"),
    ENTRY_SIGNATURE("p:p"),
    ENTRY_CALL("i:ppplp"),
    ENTRY_LAUNCH("i:ppplp");

    private static final SymbolLookup LIBRARY = Library.load();

    private final String signature;
    private volatile MethodHandle linked;

    Native(String signature) {
        this.signature = signature;
    }

    private static MemoryLayout layout(int letter) {
        if (letter == 'p')
            return ValueLayout.ADDRESS;
        return letter == 'i' ? ValueLayout.JAVA_INT : ValueLayout.JAVA_LONG;
    }

    private MethodHandle link() {
        MemoryLayout[] parameters =
            signature.chars().skip(2).mapToObj(Native::layout).toArray(MemoryLayout[] ::new);
        FunctionDescriptor descriptor =
            signature.charAt(0) == 'v'
                ? FunctionDescriptor.ofVoid(parameters)
                : FunctionDescriptor.of(layout(signature.charAt(0)), parameters);
        String symbol = "ambi_" + name().toLowerCase(Locale.ROOT);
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
