using static Ambi.Native;

namespace Ambi;

/// <summary>The language's math modes.</summary>
public enum MathMode
{
    /// <summary>The default.</summary>
    Precise = RawMath.Precise,
    /// <summary>The same bits on every device.</summary>
    Reproducible = RawMath.Reproducible,
    /// <summary>The device's approximations.</summary>
    Fast = RawMath.Fast,
}

/// <summary>How a program is compiled.</summary>
public sealed record CompileOptions
{
    /// <summary>The math mode.</summary>
    public MathMode Math { get; init; }

    /// <summary>The folders in which imports are looked for.</summary>
    public IReadOnlyList<string> Includes { get; init; } = [];

    /// <summary>Whether to drop the run-time checks of indexes and the like.</summary>
    public bool Unchecked { get; init; }

    internal static OptionsHandle Lower(CompileOptions? chosen)
    {
        chosen ??= new();
        Check(ambi_options_create(out var options, out var error), error);
        ambi_options_set_math(options, (RawMath)chosen.Math);
        ambi_options_set_unchecked(options, chosen.Unchecked ? 1 : 0);
        foreach (var folder in chosen.Includes)
            Check(ambi_options_add_include(options, Whole(folder), out error), error);
        return options;
    }
}
