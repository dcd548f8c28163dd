package ambi;

import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.LongStream;

/** One parameter of an entry, as it is declared. */
record Parameter(String name, boolean isWritten) {
    static List<Parameter> allOf(MemorySegment program, MemorySegment entry) {
        MemorySegment declaration = Native.PROGRAM_FIND_ENTRY.pointer(program, entry);
        long count = Native.DECLARATION_PARAMETER_COUNT.number(declaration);
        return LongStream.range(0, count).mapToObj(index -> at(declaration, index)).toList();
    }

    private static Parameter at(MemorySegment declaration, long index) {
        return new Parameter(Native.DECLARATION_PARAMETER_NAME.text(declaration, index),
                             Native.DECLARATION_PARAMETER_MODE.number(declaration, index) >=
                                 Native.AMBI_MODE_OUT);
    }
}
