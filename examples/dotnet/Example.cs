// The sum and average of a list, softplus, a sort and a scan, on the best device that there is.
using System.Runtime.InteropServices;
using Ambi;

using var device = Device.Open();
using var std = device.Std();
using var program = device.Compile("""
    kernel softplus(in x: f32[n], out y: f32[n]) for i in n {
        y[i] = max(x[i], 0.0) + log1p(exp(-abs(x[i])));
    }
    """);
Console.WriteLine($"on {device.Info.Id}");

List<float> list = [1, -2, 4.5f, 0, -0.5f];
using var x = device.Upload<float>(CollectionsMarshal.AsSpan(list));
Show("sum", list.Sum(), std.Call<float>("sum", x));
Show("average", list.Average(), std.Call<float>("mean", x));

var y = new float[list.Count];
program.Call("softplus", x, y);
foreach (var (input, output) in list.Zip(y))
    Show($"softplus({input})", MathF.Log(1 + MathF.Exp(input)), output);

std.Call("sort", x);
std.Call("inclusive_scan[add]", x, y);
Console.WriteLine($"sorted: {string.Join(' ', x.ToArray())}");
Console.WriteLine($"running totals: {string.Join(' ', y)}");

static void Show(string what, float expected, float value)
{
    if (!(Math.Abs(value - expected) < 1e-5))
        throw new InvalidOperationException($"{what} is {value} in Ambi, but {expected} in C#");
    Console.WriteLine($"{what}: {value}");
}
