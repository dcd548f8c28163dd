package ambi;

import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** Loads the native library: the one in the jar, unless the property ambi.library names another. */
final class Library {
    private Library() {
    }

    static SymbolLookup load() {
        String chosen = System.getProperty("ambi.library");
        try {
            return chosen == null ? unpack() : open(Path.of(chosen));
        } catch (IOException | IllegalArgumentException e) {
            throw new UnsatisfiedLinkError(
                "Ambi's library cannot be loaded: " + e.getMessage() +
                ". Set java.io.tmpdir to a folder where programs may be written and run, or "
                + "ambi.library to the path of a libambi.so built for this machine.");
        }
    }

    private static SymbolLookup unpack() throws IOException {
        String system = System.getProperty("os.name").toLowerCase(Locale.ROOT);
        String machine = System.getProperty("os.arch").replace("amd64", "x86_64");
        String name = "libambi-" + system + "-" + machine + ".so";
        try (InputStream packed = Library.class.getResourceAsStream(name)) {
            if (packed == null)
                throw new IOException("the jar has no " + name);
            Path file = Files.createTempFile("libambi", ".so");
            try {
                return open(Files.write(file, packed.readAllBytes()));
            } finally {
                Files.delete(file);
            }
        }
    }

    @SuppressWarnings("restricted")
    private static SymbolLookup open(Path file) {
        return SymbolLookup.libraryLookup(file, Arena.global());
    }
}
