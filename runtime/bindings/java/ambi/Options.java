package ambi;

import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** How a program is compiled. Each method gives a changed copy. */
public final class Options {
    /** The language's math modes. */
    public enum MathMode {
        PRECISE(Native.AMBI_MATH_PRECISE),
        REPRODUCIBLE(Native.AMBI_MATH_REPRODUCIBLE),
        FAST(Native.AMBI_MATH_FAST);

        private final int code;

        MathMode(int code) {
            this.code = code;
        }
    }

    /** Precise math, with every check. */
    public static final Options DEFAULT = new Options(MathMode.PRECISE, List.of(), false);

    private final MathMode math;
    private final List<Path> includes;
    private final boolean isUnchecked;

    private Options(MathMode math, List<Path> includes, boolean isUnchecked) {
        this.math = Objects.requireNonNull(math);
        this.includes = includes;
        this.isUnchecked = isUnchecked;
    }

    /** With another math mode. */
    public Options withMath(MathMode mode) {
        return new Options(mode, includes, isUnchecked);
    }

    /** With one more folder in which imports are looked for. */
    public Options withInclude(Path folder) {
        return new Options(math, Stream.concat(includes.stream(), Stream.of(folder)).toList(),
                           isUnchecked);
    }

    /** Without the run-time checks of indexes and the like. */
    public Options withoutChecks() {
        return new Options(math, includes, true);
    }

    MemorySegment lower(Scope scope) {
        MemorySegment options =
            scope.releasing(Native.OPTIONS_RELEASE, scope.make(Native.OPTIONS_CREATE));
        Native.OPTIONS_SET_MATH.invoke(options, math.code);
        Native.OPTIONS_SET_UNCHECKED.invoke(options, isUnchecked ? 1 : 0);
        for (Path folder : includes)
            scope.check(Native.OPTIONS_ADD_INCLUDE, options, scope.path(folder));
        return options;
    }
}
