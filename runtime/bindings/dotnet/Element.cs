using System.Collections.Concurrent;
using System.Numerics;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Ambi;

/// <summary>A .NET type as Ambi sees it: a scalar, a vector, or a struct with the scalars that it holds.</summary>
internal sealed class Element
{
    private const BindingFlags Fields = BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic;

    private static readonly ConcurrentDictionary<Type, Element> Known = new();

    private static readonly Dictionary<Type, Kind> Primitives = new()
    {
        [typeof(bool)] = Kind.Bool,
        [typeof(sbyte)] = Kind.I8,
        [typeof(short)] = Kind.I16,
        [typeof(int)] = Kind.I32,
        [typeof(long)] = Kind.I64,
        [typeof(byte)] = Kind.U8,
        [typeof(ushort)] = Kind.U16,
        [typeof(uint)] = Kind.U32,
        [typeof(ulong)] = Kind.U64,
        [typeof(Half)] = Kind.F16,
        [typeof(BFloat16Bits)] = Kind.BF16,
        [typeof(float)] = Kind.F32,
        [typeof(double)] = Kind.F64,
    };

    private static readonly Type[] Vectors = [typeof(Vector2), typeof(Vector3), typeof(Vector4), typeof(Complex)];

    private Element(Type type)
    {
        Name = type.Name;
        Scalars = [.. ScalarsOf(type)];
        Size = RuntimeHelpers.SizeOf(type.TypeHandle);
        var isVector = Vectors.Contains(type);
        Kind = isVector || KindOf(type) != Kind.None ? Scalars[0] : Kind.Struct;
        Axes = isVector ? [Scalars.Length] : [];
    }

    public string Name { get; }
    public Kind Kind { get; }
    public int Size { get; }
    public long[] Axes { get; }
    public Kind[] Scalars { get; }

    public static Element Of(Type type) => Known.GetOrAdd(type, static type => new Element(type));

    public static Kind KindOf(Type type) =>
        Primitives.GetValueOrDefault(type.IsEnum ? type.GetEnumUnderlyingType() : type);

    /// <summary>Those of an ambi_type.</summary>
    public static IEnumerable<Kind> ScalarsOf(nint type)
    {
        var kind = Native.ambi_type_kind(type);
        var parts = Enumerable.Range(0, checked((int)Native.ambi_type_part_count(type)));
        return kind < Kind.Vector ? [kind] : parts.SelectMany(i => ScalarsOf(Native.ambi_type_part(type, i)));
    }

    private static IEnumerable<Kind> ScalarsOf(Type type)
    {
        if (KindOf(type) != Kind.None)
            return [KindOf(type)];
        if (type.IsArray)
            throw AmbiException.Refusal("an array of arrays is not contiguous: use a T[,] or Arg.Shaped");
        if (!type.IsValueType || type.IsPrimitive || !HasCLayout(type))
            throw AmbiException.Refusal($"{type.Name} is not a number, or a struct of them in C's layout");
        var fields = type.GetFields(Fields).OrderBy(field => field.MetadataToken);
        var length = type.GetCustomAttribute<InlineArrayAttribute>()?.Length ?? 1;
        return Repeated(fields.SelectMany(ScalarsOf), length);
    }

    private static IEnumerable<Kind> ScalarsOf(FieldInfo field) =>
        field.GetCustomAttribute<FixedBufferAttribute>() is { } array
            ? Repeated(ScalarsOf(array.ElementType), array.Length)
            : ScalarsOf(field.FieldType);

    private static IEnumerable<Kind> Repeated(IEnumerable<Kind> kinds, int count) =>
        Enumerable.Repeat(kinds.ToArray(), count).SelectMany(each => each);

    private static bool HasCLayout(Type type) =>
        type.StructLayoutAttribute is { Value: LayoutKind.Sequential, Pack: 0 or >= 8 };
}

/// <summary>A <c>bf16</c>, for which .NET has no type.</summary>
/// <param name="Bits">The upper half of the bits of a <see cref="float"/>.</param>
public readonly record struct BFloat16Bits(ushort Bits);
