import ambi.Arg;
import ambi.Device;
import ambi.Program;
import java.util.Random;

/** Lists the devices, and checks the best one's matrix product and FFT against Java's own sums. */
public final class Products {
    private static final Random RANDOM = new Random(1);

    private Products() {
    }

    public static void main(String[] args) {
        for (Device.Info info : Device.list())
            System.out.println(info.id() + "\t" + info.name());
        try (Device device = Device.open(); Program std = device.std()) {
            multiply(std, 48, 40, 56);
            transform(std, 256);
            System.out.println("on " + device.info().id());
            System.out.println("The product and the transform agree with Java");
        }
    }

    private static void multiply(Program std, int m, int k, int n) {
        float[] a = random(m * k), b = random(k * n), c = new float[m * n];
        std.call("matmul", Arg.of(a).shaped(m, k), Arg.of(b).shaped(k, n), Arg.of(c).shaped(m, n));
        for (int row = 0; row < m; row++) {
            for (int column = 0; column < n; column++) {
                double sum = 0;
                for (int i = 0; i < k; i++)
                    sum += a[row * k + i] * b[i * n + column];
                check(c[row * n + column], sum);
            }
        }
    }

    /** A batch of one signal, whose complex numbers are pairs. */
    private static void transform(Program std, int n) {
        float[] x = random(2 * n), y = new float[2 * n];
        std.call("fft", Arg.of(x).shaped(1, n, 2), Arg.of(y).shaped(1, n, 2));
        for (int k = 0; k < n; k++) {
            double real = 0, imaginary = 0;
            for (int i = 0; i < n; i++) {
                double angle = -2 * Math.PI * i * k / n;
                real += x[2 * i] * Math.cos(angle) - x[2 * i + 1] * Math.sin(angle);
                imaginary += x[2 * i] * Math.sin(angle) + x[2 * i + 1] * Math.cos(angle);
            }
            check(y[2 * k], real);
            check(y[2 * k + 1], imaginary);
        }
    }

    private static float[] random(int length) {
        float[] values = new float[length];
        for (int i = 0; i < length; i++)
            values[i] = RANDOM.nextFloat(-1, 1);
        return values;
    }

    private static void check(double got, double wanted) {
        if (!(Math.abs(got - wanted) < 1e-4))
            throw new AssertionError("Ambi gives " + got + ", and Java " + wanted);
    }
}
