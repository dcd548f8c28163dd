package ambi;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** Loads the native library: the one in the jar, unless the property ambi.library names another. */
final class Library {
    private static final String COPY_PREFIX = "libambi-copy-";
    private static final long LONGEST_LOAD_MILLISECONDS = 600_000;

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
                + "ambi.library to the path of a library built for this machine.");
        }
    }

    private static String packedName() {
        String system = System.getProperty("os.name").toLowerCase(Locale.ROOT);
        String machine = System.getProperty("os.arch").replace("amd64", "x86_64");
        if (system.startsWith("windows"))
            return "native/windows-" + machine + "/ambi.dll";
        if (system.startsWith("mac"))
            return "native/macos-" + machine.replace("aarch64", "arm64") + "/libambi.dylib";
        return "native/" + system + "-" + machine + "/libambi.so.0";
    }

    private static SymbolLookup unpack() throws IOException {
        String name = packedName();
        try (InputStream packed = Library.class.getResourceAsStream(name)) {
            if (packed == null)
                throw new IOException("the jar has no " + name);
            Path file = Files.createTempFile(COPY_PREFIX, "-" + Path.of(name).getFileName());
            try {
                return open(Files.write(file, packed.readAllBytes()));
            } finally {
                if (!file.toFile().delete())
                    removeOldCopies(file.toFile().getParentFile());
            }
        }
    }

    /** Windows deletes no library while it is loaded, so that is left to a later process. */
    private static void removeOldCopies(File folder) {
        long before = System.currentTimeMillis() - LONGEST_LOAD_MILLISECONDS;
        File[] copies = folder.listFiles(
            each -> each.getName().startsWith(COPY_PREFIX) && each.lastModified() < before);
        for (File copy : copies == null ? new File[0] : copies)
            copy.delete();
    }

    @SuppressWarnings("restricted")
    private static SymbolLookup open(Path file) {
        return SymbolLookup.libraryLookup(file, Arena.global());
    }
}
