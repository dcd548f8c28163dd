import static ambi.AmbiException.Status.*;
import static java.lang.foreign.ValueLayout.*;

import ambi.*;
import java.lang.foreign.*;
import java.lang.invoke.MethodHandle;
import java.lang.reflect.*;
import java.math.BigInteger;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;

/** The behaviours of ../behaviours.txt, in Java. Each public method is one. */
public final class Behaviours {
    private static final Path FILE = Path.of(System.getenv("AMBI_BEHAVIOURS"));
    private static final MemoryLayout F32X3 = MemoryLayout.sequenceLayout(3, JAVA_FLOAT);
    private static final MemoryLayout BODY =
        MemoryLayout.structLayout(F32X3, JAVA_BYTE, MemoryLayout.paddingLayout(3), JAVA_DOUBLE);

    private final Device device = Device.open();
    private final Program program = device.compile(FILE);

    private Behaviours() {
    }

    public static void main(String[] args) throws IllegalAccessException {
        Behaviours behaviours = new Behaviours();
        if (System.getenv("AMBI_UNTIL_CTRL_C") != null) {
            System.out.println();
            behaviours.program.call("churn_often", 1L << 60, unsigned(ints(7)));
        }
        for (Method method : Behaviours.class.getDeclaredMethods()) {
            if (method.getModifiers() != Modifier.PUBLIC)
                continue;
            try {
                method.invoke(behaviours);
                String name = method.getName().replaceAll("[A-Z]", "_$0");
                System.out.println("ok " + name.toLowerCase(Locale.ROOT));
            } catch (InvocationTargetException e) {
                e.getCause().printStackTrace();
            }
        }
    }

    private static float[] floats(float... values) {
        return values;
    }

    private static int[] ints(int... values) {
        return values;
    }

    private static Arg unsigned(int[] values) {
        return Arg.of(values).as(Scalar.U32);
    }

    private static Arg every(Object array, long offset, long length, long stride) {
        return Arg.of(array).strided(offset, new long[] {length}, new long[] {stride});
    }

    private static void same(Object got, Object want) {
        if (!Objects.deepEquals(got, want))
            throw new AssertionError("these differ: " +
                                     Arrays.deepToString(new Object[] {got, want}));
    }

    private static <T extends Exception> T thrown(Class<T> type, Runnable action, String... words) {
        try {
            action.run();
        } catch (RuntimeException e) {
            if (type.isInstance(e) && Arrays.stream(words).allMatch(e.getMessage()::contains))
                return type.cast(e);
            throw e;
        }
        throw new AssertionError("nothing was thrown");
    }

    private static void fails(AmbiException.Status status, Runnable action, String... words) {
        same(thrown(AmbiException.class, action, words).status(), status);
    }

    private void refused(String word, String entry, Object... args) {
        fails(REFUSED, () -> program.call(entry, args), word);
    }

    /** Calls an entry whose last parameter is an out. */
    private static void gives(Object want, Program program, String entry, Object... args) {
        Object got = Array.newInstance(want.getClass().componentType(), Array.getLength(want));
        Object[] all = Arrays.copyOf(args, args.length + 1);
        all[args.length] = got;
        program.call(entry, all);
        same(got, want);
    }

    /** From the five numbers of each. */
    private static MemorySegment bodies(float... numbers) {
        MemorySegment memory = Arena.ofAuto().allocate(BODY, numbers.length / 5);
        for (int i = 0; i < numbers.length / 5; i++) {
            MemorySegment.copy(numbers, 5 * i, memory, JAVA_FLOAT, 24L * i, 3);
            memory.set(JAVA_BYTE, 24L * i + 12, (byte)numbers[5 * i + 3]);
            memory.set(JAVA_DOUBLE, 24L * i + 16, numbers[5 * i + 4]);
        }
        return memory;
    }

    private static long residentKibibytes() throws Exception {
        String status = Files.readString(Path.of("/proc/self/status"));
        return Long.parseLong(status.replaceAll("(?s).*VmRSS:\\s*(\\d+).*", "$1"));
    }

    private static void collect() throws InterruptedException {
        System.gc();
        Thread.sleep(10);
    }

    public void devices() {
        same(Device.list().stream().anyMatch(info -> info.id().equals("sim")), true);
        Device sim = Device.open("sim");
        same(sim.info().id() + sim.fallbackReason().orElse(""), "sim");
        fails(NO_DEVICE, () -> Device.open("no-such"), "no-such");
        fails(REFUSED, () -> Device.open("sim\0x"), "NUL");
    }

    public void compileString() {
        gives(ints(7), device.compile("kernel k(out y: i32[1]) { y[0] = 7; }"), "k");
        String line = "y[0] = oops; // \u00e9";
        fails(COMPILE,
              () -> device.compile("kernel k(out y: i32[1]) {\n" + line + "\n}"), ":2:", line);
    }

    public void compileFile() {
        Options options = Options.DEFAULT.withMath(Options.MathMode.REPRODUCIBLE).withoutChecks();
        gives(floats(9), device.compile(FILE, options), "square", floats(3));
        fails(AmbiException.Status.FILE,
              () -> device.compile(Path.of("missing.ambi")), "missing.ambi");
    }

    public void imports() throws Exception {
        String source = "import \"helper.ambi\" as h; kernel k(out y: i32) { y = h.value(); }";
        for (int value : ints(1, 2)) {
            Path folder = Files.createTempDirectory(Path.of(""), "imports");
            Files.writeString(folder.resolve("helper.ambi"),
                              "pub fn value() -> i32 { return " + value + "; }");
            gives(ints(value),
                  device.compile(Files.writeString(folder.resolve("main.ambi"), source)), "k");
            gives(ints(value), device.compile(source, Options.DEFAULT.withInclude(folder)), "k");
        }
    }

    public void call() {
        gives(floats(1, 4, 9), program, "square", floats(1, 2, 3));
        gives(floats(), program, "square", floats());
    }

    public void unknownEntry() {
        fails(NOT_FOUND, () -> program.call("nothing"), "nothing");
    }

    public void inout() {
        float[] y = {10, 20, 30};
        program.call("saxpy", 2, Arg.named("y", y), Arg.named("x", floats(1, 2, 3)));
        same(y, floats(12, 24, 36));
    }

    public void sizes() {
        gives(ints(0, 1, 2, 3), program, "ramp");
        program.call("ramp", null, Arg.named("n", 4));
    }

    public void matrix() {
        gives(ints(6, 15), program, "row_sums", Arg.of(ints(1, 2, 3, 4, 5, 6)).shaped(2, 3));
    }

    public void generics() {
        gives(ints(2, 4), program, "twice", ints(1, 2));
        gives(floats(2, 4), program, "twice", floats(1, 2));
        gives(ints(2, 4), program, "twice[i32]", ints(1, 2));
        short[] half = {0};
        program.call("twice", Arg.of(new short[] {0x3c00}).as(Scalar.F16),
                     Arg.of(half).as(Scalar.F16));
        same(Float.float16ToFloat(half[0]), 2f);
    }

    public void result() {
        same(program.result(long.class, "first_plus", ints(7), 1L << 40), (1L << 40) + 7);
        Program positive = device.compile("host fn f(x: i32) -> bool { return x > 0; }");
        same(positive.result(boolean.class, "f", 1) && !positive.result(Boolean.class, "f", 0),
             true);
        fails(REFUSED, () -> program.result(Double.class, "first_plus", ints(7), 1), "`result`");
    }

    public void numbers() {
        long[] y = new long[4];
        BigInteger largest = BigInteger.TWO.pow(64).subtract(BigInteger.ONE);
        program.call("echo", 255, Long.MIN_VALUE, largest, true, Arg.of(y).as(Scalar.U64));
        same(y, new long[] {255, Long.MIN_VALUE, -1, 1});
        gives(floats(5), program, "saxpy", 5.0, floats(1));
        gives(floats(5), program, "saxpy", 5, floats(1));
    }

    public void vectors() {
        float[] points = {0, 0, 0, 10, 10, 10};
        program.call("shift", floats(1, 2, 3), Arg.of(points).shaped(2, 3));
        same(points, floats(1, 2, 3, 11, 12, 13));
        program.call("shift", 1, Arg.of(MemorySegment.ofArray(points), F32X3));
        same(points, floats(2, 3, 4, 12, 13, 14));
    }

    public void structs() {
        MemorySegment bodies = bodies(1, 1, 1, 1, 1, 2, 2, 2, 2, 2);
        Arg other = Arg.of(bodies(1, 2, 3, 4, 0.5f), BODY);
        program.call("absorb", other, Arg.of(bodies, BODY));
        same(bodies.mismatch(bodies(2, 3, 4, 5, 1.5f, 3, 4, 5, 6, 2.5f)), -1L);
        MemoryLayout sameSize = MemoryLayout.structLayout(JAVA_DOUBLE, JAVA_DOUBLE, JAVA_DOUBLE);
        refused("`bodies`", "absorb", other, device.allocate(sameSize, 2));
    }

    public void layouts() {
        MemoryLayout byte1 = MemoryLayout.paddingLayout(1), bytes2 = MemoryLayout.paddingLayout(2);
        MemoryLayout padded = MemoryLayout.structLayout(JAVA_BYTE, byte1, JAVA_BYTE, byte1,
                                                        JAVA_SHORT, bytes2, JAVA_LONG);
        MemoryLayout flat =
            MemoryLayout.structLayout(JAVA_BYTE, JAVA_BYTE, JAVA_SHORT, bytes2, bytes2, JAVA_LONG);
        byte[] bytes = new byte[16];
        program.call("pad", Arg.of(MemorySegment.ofArray(bytes), padded));
        same(bytes[2], (byte)1);
        refused("`p`", "pad", device.allocate(flat, 1));
        float[] box = {0};
        Arg boxes = Arg.of(MemorySegment.ofArray(box), MemoryLayout.structLayout(JAVA_FLOAT));
        program.call("box", 1.5f, boxes);
        refused("`boxes`", "box", 1, boxes);
        same(box, floats(1.5f));
    }

    public void buffers() {
        try (Buffer x = device.upload(floats(1, 2, 3)); Buffer y = device.allocate(Scalar.F32, 3)) {
            same(y.read(floats(1, 1, 1)), floats(0, 0, 0));
            program.call("square", x, y);
            program.call("square", y, x);
            same(x.read(new float[3]), floats(1, 16, 81));
            fails(REFUSED, () -> x.read(new int[3]), "I32");
            fails(REFUSED, () -> x.write(new float[2]), "12 bytes");
            fails(REFUSED, () -> device.allocate(Scalar.F64, 1L << 61), "shape");
        }
    }

    public void launch() {
        program.prepare("pick").launch(device.upload(ints(1, 2, 3)), 3);
        fails(FAULT, device::await, "out of range");
        Entry saxpy = program.prepare("saxpy");
        Buffer x = device.upload(floats(1, 2)), y = device.allocate(Scalar.F32, 2);
        for (int i = 0; i < 100; i++)
            saxpy.launch(1, x, y);
        device.await();
        same(y.read(new float[2]), floats(100, 200));
        fails(REFUSED, () -> saxpy.launch(1, floats(1, 2), y), "`x`");
        float[] host = {1, 1};
        saxpy.call(1, y, host);
        same(host, floats(101, 201));
    }

    public void std() {
        Program std = device.std();
        int[] keys = {3, 1, 2};
        std.call("sort", keys);
        same(keys, ints(1, 2, 3));
        same(std.result(Integer.class, "sum", keys), 6);
    }

    public void fault() {
        fails(FAULT,
              ()
                  -> program.call("pick", ints(1, 2, 3), 3),
              "behaviours.ambi:", "fault", "out of range");
        gives(ints(3), program, "pick", ints(1, 2, 3), 2);
    }

    public void wrongType() {
        refused("`x`", "square", new double[1], floats(0));
        refused("`x`", "square", ints(1), floats(0));
        refused("String", "square", "text", floats(0));
        refused("layout", "square", MemorySegment.ofArray(floats(1)), floats(0));
        fails(REFUSED, () -> Arg.of(ints(1)).as(Scalar.F32), "F32");
    }

    public void wrongShape() {
        float[] y = {1, 2};
        refused("`y`", "saxpy", 2, floats(1, 2, 3), y);
        same(y, floats(1, 2));
        fails(REFUSED, () -> Arg.of(ints(1, 2, 3)).shaped(2, 3), "shape");
        fails(REFUSED, () -> Arg.of(ints()).shaped(1L << 32, 1L << 32), "shape");
    }

    public void wrongCount() {
        refused("missing", "saxpy", 2);
        refused("takes 3", "saxpy", 2, floats(1), floats(1), 4);
    }

    public void strided() {
        refused("contiguous", "row_sums", new int[2][2], ints(0, 0));
        float[] y = {1, 1, 1, 1};
        program.call("saxpy", 2, floats(1, 2),
                     Arg.of(MemorySegment.ofArray(y).asSlice(4, 8), JAVA_FLOAT));
        same(y, floats(1, 3, 5, 1));
        Arg front = Arg.of(MemorySegment.ofArray(y).asSlice(0, 8), JAVA_FLOAT);
        Arg middle = Arg.of(MemorySegment.ofArray(y).asSlice(4, 8), JAVA_FLOAT);
        refused("overlaps", "saxpy", 2, front, middle);
        y = new float[6];
        program.call("saxpy", 1, every(floats(1, 2, 3), 2, 3, -1), every(y, 0, 3, 2));
        same(y, floats(3, 0, 2, 0, 1, 0));
        program.call("square", every(y, 0, 3, 2), every(y, 1, 3, 2));
        same(y, floats(3, 9, 2, 4, 1, 1));
        gives(ints(6, 15), program, "row_sums",
              Arg.of(ints(1, 4, 2, 5, 3, 6)).strided(0, new long[] {2, 3}, new long[] {1, 2}));
        gives(floats(25, 25), program, "square", every(floats(5), 0, 2, 0));
        float[] points = new float[9];
        program.call("shift", floats(1, 2, 3),
                     every(Arg.of(MemorySegment.ofArray(points), F32X3), 2, 2, -2));
        same(points, floats(1, 2, 3, 0, 0, 0, 1, 2, 3));
    }

    public void stridedBuffers() {
        Buffer a = device.upload(floats(1, 0, 2, 0, 3, 0));
        program.prepare("square").launch(every(a, 4, 3, -2), every(a, 1, 3, 2));
        same(a.read(new float[6]), floats(1, 9, 2, 4, 3, 1));
        refused("overlap", "square", every(a, 0, 3, 1), every(a, 0, 3, 2));
        fails(REFUSED, () -> a.write(every(new float[6], 5, 6, -1)), "strided view");
    }

    public void stridedBounds() {
        for (Object x : List.of(new float[4], device.allocate(Scalar.F32, 4))) {
            fails(REFUSED, () -> every(x, 0, 3, 2), "outside");
            fails(REFUSED, () -> every(x, 1, 3, -1), "outside");
            fails(REFUSED, () -> every(x, 0, 5, 1L << 62), "outside");
            fails(REFUSED, () -> every(x, 0, -1, 1), "0 or more");
            fails(REFUSED, () -> Arg.of(x).strided(0, new long[1], new long[0]), "a stride");
            fails(REFUSED, () -> every(x, 0, 9, 0).shaped(9), "strided view");
            refused("overlaps itself", "square", floats(1, 2), every(x, 0, 2, 0));
            gives(floats(), program, "square", every(x, 9, 0, 1));
        }
    }

    public void leadingAxes() {
        Arg a = Arg.of(ints(1, 2, 3, 4)).shaped(2, 1, 2);
        int[] sums = new int[2];
        program.call("totals", a, Arg.of(sums).shaped(2, 1));
        same(sums, ints(3, 7));
        program.call("totals", a, null);
        program.call("totals", ints(1, 2), Arg.of(sums).strided(1, new long[0], new long[0]));
        same(sums, ints(3, 3));
        refused("leading axes", "totals", a, sums);
    }

    public void readOnly() {
        Arg fixed = Arg.of(MemorySegment.ofArray(floats(1)).asReadOnly(), JAVA_FLOAT);
        gives(floats(2), program, "saxpy", 2, fixed);
        refused("read-only", "saxpy", 2, floats(1), fixed);
        refused("read-only", "saxpy", 2, floats(1), Arg.of(floats(1)).readOnly());
    }

    public void noFit() {
        for (Object small : List.<Object>of(256, -1, 1.5))
            refused("`small`", "echo", small, 0, 0, true);
        refused("64 bits", "echo", 0, 0, BigInteger.TWO.pow(64), true);
        refused("`a`", "saxpy", 1e300, floats(1), floats(1));
    }

    public void closed() {
        Device other = Device.open();
        Program compiled = other.compile(FILE);
        Buffer buffer = other.allocate(Scalar.F32, 1);
        buffer.close();
        buffer.close();
        thrown(IllegalStateException.class, () -> buffer.read(new float[1]), "buffer is closed");
        thrown(IllegalStateException.class,
               () -> compiled.call("constant", buffer), "buffer is closed");
        for (int i = 0; i < 2; i++) {
            compiled.close();
            other.close();
        }
        thrown(IllegalStateException.class, () -> compiled.call("constant"), "program is closed");
        thrown(IllegalStateException.class, other::std, "device is closed");
    }

    public void anyOrder() throws Exception {
        Device other = Device.open();
        Program compiled = other.compile(FILE);
        Buffer y = other.allocate(Scalar.F32, 2);
        compiled.prepare("square").launch(other.upload(floats(2, 3)), y);
        other.close();
        collect();
        gives(floats(16, 81), compiled, "square", y);
        compiled.close();
        collect();
        same(y.read(new float[2]), floats(4, 9));
    }

    public void threads() throws Exception {
        List<Future<?>> results = new ArrayList<>();
        try (ExecutorService pool = Executors.newFixedThreadPool(4)) {
            for (int i = 0; i < 100; i++) {
                float x = i;
                results.add(pool.submit(() -> gives(floats(x * x), program, "square", floats(x))));
            }
        }
        for (Future<?> result : results)
            result.get();
    }

    @SuppressWarnings("restricted")
    public void locale() throws Throwable {
        final int all = 6;
        Linker linker = Linker.nativeLinker();
        MethodHandle setlocale =
            linker.downcallHandle(linker.defaultLookup().find("setlocale").orElseThrow(),
                                  FunctionDescriptor.of(ADDRESS, JAVA_INT, ADDRESS));
        setlocale.invoke(all, Arena.global().allocateFrom("de_DE.UTF-8"));
        gives(floats(0.45f), device.compile(FILE), "constant");
        setlocale.invoke(all, Arena.global().allocateFrom("C"));
    }

    public void reopen() throws Exception {
        byte[] data = "x".repeat(1 << 20).getBytes();
        long before = residentKibibytes();
        for (int i = 0; i < 1000; i++) {
            Device sim = Device.open("sim");
            Buffer buffer = sim.upload(data);
            // The last 200 are left to the collector.
            if (i < 800) {
                sim.close();
                buffer.close();
            } else if (i % 20 == 0) {
                collect();
            }
        }
        // The cleaner has a thread of its own, which lags on a busy machine.
        long limit = before + (100 << 10);
        for (int tries = 0; tries < 300 && residentKibibytes() >= limit; tries++)
            collect();
        same(residentKibibytes() < limit, true);
    }

    public void twoDevices() {
        Device other = Device.open("sim");
        Buffer there = other.upload(device.upload(floats(2, 3)));
        gives(floats(4, 9), other.compile(FILE), "square", there);
        refused("another device", "square", there, null);
    }

    public void interrupt() throws Exception {
        Program sim = Device.open("sim").compile(FILE);
        // Not in the common pool, whose only thread may be needed for the interrupt.
        var other =
            new FutureTask<Void>(() -> sim.call("churn", 2_000_000, unsigned(ints(0))), null);
        new Thread(other).start();
        Map.of("churn_often", program, "churn", sim).forEach((entry, compiled) -> {
            int[] x = {7};
            CompletableFuture.delayedExecutor(100, TimeUnit.MILLISECONDS)
                .execute(Thread.currentThread()::interrupt);
            fails(INTERRUPTED, () -> compiled.call(entry, 1L << 60, unsigned(x)));
            same(Thread.interrupted(), true);
            same(x, ints(7));
            compiled.call(entry, 2, unsigned(x));
            same(x, ints(67));
        });
        other.get();
    }

    @SuppressWarnings("restricted")
    private static void floatModes(String function, MemorySegment modes) throws Throwable {
        MemorySegment address = Linker.nativeLinker().defaultLookup().find(function).orElseThrow();
        Linker.nativeLinker()
            .downcallHandle(address, FunctionDescriptor.of(JAVA_INT, ADDRESS))
            .invoke(modes);
    }

    public void floatModes() throws Throwable {
        if (!System.getProperty("os.arch").equals("amd64"))
            return;
        MemorySegment usual = Arena.global().allocate(JAVA_INT, 8);
        floatModes("fegetenv", usual);
        MemorySegment odd = Arena.global().allocate(JAVA_INT, 8).copyFrom(usual);
        odd.setAtIndex(JAVA_INT, 7, usual.getAtIndex(JAVA_INT, 7) | 0xc040);
        Object[] values = {Float.intBitsToFloat(0x116c2), Float.intBitsToFloat(0x800116c2), 0.7};
        float[][] kept = new float[values.length][1];
        floatModes("fesetenv", odd);
        for (int i = 0; i < values.length; i++)
            program.call("keep", values[i], kept[i]);
        floatModes("fesetenv", usual);
        same(Arrays.stream(kept).mapToInt(y -> Float.floatToRawIntBits(y[0])).toArray(),
             ints(0x116c2, 0x800116c2, 0x3f333333));
    }

    public void zeros() {
        device.upload(ints(1, 1, 1)).close();
        device.await();
        same(device.allocate(Scalar.I32, 3).read(new int[3]), ints(0, 0, 0));
    }

    public void eightBits() {
        byte[] x = {0x3c, (byte)0xfe}, y = new byte[2], both = new byte[4];
        MemoryLayout tiny = MemoryLayout.structLayout(JAVA_BYTE, JAVA_BYTE);
        program.call("redouble", Arg.of(x).as(Scalar.F8E4M3), Arg.of(y).as(Scalar.F8E5M2),
                     Arg.of(MemorySegment.ofArray(both), tiny));
        same(y, new byte[] {0x42, (byte)0xe3});
        same(both, new byte[] {x[0], y[0], x[1], y[1]});
        fails(REFUSED, () -> program.call("redouble", Arg.of(x).as(Scalar.F8E5M2)), "`x`");
    }

    private static int step(Program compiled, int length) {
        int[] y = new int[length];
        compiled.call("step", y);
        return y[0];
    }

    public void tuning() {
        try (Device sim = Device.open("sim"); Program compiled = sim.compile(FILE)) {
            int before = step(compiled, 1);
            sim.loadTuning(FILE.resolveSibling("behaviours.tuning"));
            same(ints(before, step(compiled, 1), step(compiled, 100)), ints(1, 2, 4));
            sim.loadTuning(null);
            same(ints(step(compiled, 1)), ints(1));
            fails(AmbiException.Status.FILE,
                  () -> sim.loadTuning(Path.of("missing.tuning")), "missing.tuning");
        }
    }

    public void streams() {
        DeviceStream stream = device.newStream();
        Buffer y = device.allocate(Scalar.F32, 3);
        program.prepare("square").on(stream).launch(device.upload(floats(1, 2, 3)), y);
        same(y.on(stream).read(new float[3]), floats(1, 4, 9));
        program.prepare("pick").on(stream).launch(device.upload(ints(1, 2, 3)), 3);
        device.defaultStream().await();
        fails(FAULT, stream::await, "out of range");
        thrown(AmbiException.class, y.on(Device.open("sim").newStream())::clear, "device");
        stream.close();
        thrown(IllegalStateException.class, y.on(stream)::clear, "closed");
    }

    public void events() {
        DeviceStream first = device.newStream(), second = device.newStream();
        Buffer x = device.upload(floats(1, 2)), y = device.allocate(Scalar.F32, 2);
        Entry saxpy = program.prepare("saxpy").on(first);
        DeviceEvent start = first.record();
        for (int i = 0; i < 100; i++)
            saxpy.launch(1, x, y);
        DeviceEvent end = first.record();
        second.after(end);
        program.prepare("square").on(second).launch(y, x);
        same(x.on(second).read(new float[2]), floats(10000, 40000));
        end.await();
        same(end.isReached() && end.since(start).isPositive(), true);
        same(end.since(start).toMinutes(), 0L);
    }

    public void graphs() {
        DeviceStream stream = device.newStream();
        Buffer x = device.upload(floats(1, 2)), y = device.allocate(Scalar.F32, 2).on(stream);
        Entry saxpy = program.prepare("saxpy").on(stream);
        DeviceGraph graph = stream.capture(() -> {
            saxpy.launch(1, x, y);
            saxpy.launch(1, x, y);
        });
        same(y.read(new float[2]), floats(0, 0));
        thrown(AmbiException.class, () -> stream.capture(() -> y.read(new float[2])), "record");
        x.close();
        for (int i = 0; i < 3; i++)
            graph.launch();
        same(y.read(new float[2]), floats(6, 12));
    }
}
