using System.Collections.Concurrent;
using System.Numerics;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Ambi;

/// <summary>A .NET type as Ambi sees it: a scalar, a vector, or a struct with the scalars that it holds.</summary>
internal sealed class Element
{
    private const BindingFlags Members = BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic;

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
        [typeof(Float8E4M3Bits)] = Kind.F8E4M3,
        [typeof(Float8E5M2Bits)] = Kind.F8E5M2,
        [typeof(float)] = Kind.F32,
        [typeof(double)] = Kind.F64,
    };

    private static readonly Type[] Vectors = [typeof(Vector2), typeof(Vector3), typeof(Vector4), typeof(Complex)];

    // These would pass for structs of their private fields.
    private static readonly Type[] Opaque = [typeof(decimal), typeof(Int128), typeof(UInt128), typeof(BigInteger)];

    private readonly int alignment;

    private Element(Type type)
    {
        (Id, Name) = (type.TypeHandle.Value, type.Name);
        Kind = KindOf(type);
        if (Kind == Kind.None && !HasCLayout(type))
            throw Unusable(type);
        Size = RuntimeHelpers.SizeOf(type.TypeHandle);
        (Fields, alignment) = Kind == Kind.None ? LayOut(type) : ([new(Kind, 0)], Size);
        if (Vectors.Contains(type))
            (Kind, Axes) = (Fields[0].Kind, [Fields.Length]);
        else if (Kind == Kind.None)
            Kind = Kind.Struct;
    }

    public nint Id { get; }
    public string Name { get; }
    public Kind Kind { get; }
    public int Size { get; }
    public long[] Axes { get; } = [];
    public Field[] Fields { get; }

    public static Element Of(Type type) => Known.GetOrAdd(type, static type => new Element(type));

    public static Kind KindOf(Type type) =>
        Primitives.GetValueOrDefault(type.IsEnum ? type.GetEnumUnderlyingType() : type);

    /// <summary>Those of an ambi_type.</summary>
    public static IEnumerable<Field> FieldsOf(nint type, long offset = 0)
    {
        var kind = Native.ambi_type_kind(type);
        if (kind is < Kind.Vector or > Kind.Struct)
            return [new(kind, offset)];
        return Enumerable.Range(0, checked((int)Native.ambi_type_part_count(type))).SelectMany(
            i => FieldsOf(Native.ambi_type_part(type, i), offset + Native.ambi_type_part_offset(type, i)));
    }

    // Reflection tells no offsets, so these are C's, which hold if the size comes out right.
    private (Field[], int Alignment) LayOut(Type type)
    {
        List<Field> fields = [];
        var (end, widest) = (0, 1);
        foreach (var part in PartsOf(type))
        {
            var start = RoundUp(end, part.alignment);
            fields.AddRange(part.Fields.Select(field => field with { Offset = start + field.Offset }));
            (end, widest) = (start + part.Size, Math.Max(widest, part.alignment));
        }
        return RoundUp(end, widest) == Size ? ([.. fields], widest) : throw Unusable(type);
    }

    private static IEnumerable<Element> PartsOf(Type type)
    {
        var copies = type.GetCustomAttribute<InlineArrayAttribute>()?.Length ?? 1;
        return type.GetFields(Members).OrderBy(field => field.MetadataToken).SelectMany(field =>
            field.GetCustomAttribute<FixedBufferAttribute>() is { } array
                ? Enumerable.Repeat(Of(array.ElementType), array.Length)
                : Enumerable.Repeat(Of(field.FieldType), copies));
    }

    private static int RoundUp(int offset, int step) => (offset + step - 1) / step * step;

    private static bool HasCLayout(Type type) =>
        type is { IsValueType: true, IsPrimitive: false } && !Opaque.Contains(type) &&
        type.StructLayoutAttribute is { Value: LayoutKind.Sequential, Pack: 0 or >= 8 };

    private static AmbiException Unusable(Type type) => AmbiException.Refusal(type.IsArray
        ? "an array of arrays is not contiguous: use a T[,] or Arg.Shaped"
        : $"{type.Name} is not a number of Ambi's, or a struct of them in C's layout");
}

/// <summary>One scalar, at any depth of a struct.</summary>
internal readonly record struct Field(Kind Kind, long Offset);

/// <summary>A <c>bf16</c>, for which .NET has no type.</summary>
/// <param name="Bits">The upper half of the bits of a <see cref="float"/>.</param>
public readonly record struct BFloat16Bits(ushort Bits);

/// <summary>An <c>f8e4m3</c>, likewise.</summary>
/// <param name="Bits">Its sign, 4 bits of exponent and 3 of fraction.</param>
public readonly record struct Float8E4M3Bits(byte Bits);

/// <summary>An <c>f8e5m2</c>, likewise.</summary>
/// <param name="Bits">The upper half of the bits of a <see cref="Half"/>.</param>
public readonly record struct Float8E5M2Bits(byte Bits);
