//! The types of a generated program's variables.

use itertools::Itertools;

/// The names of the one enum's values, which count from 0.
pub const COLOURS: [&str; 3] = ["red", "green", "blue"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    Float,
    Double,
    Enum,
    Half,
    Bfloat,
}

impl Scalar {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::I8 => "signed char",
            Self::U8 => "unsigned char",
            Self::I16 => "short",
            Self::U16 => "unsigned short",
            Self::I32 => "int",
            Self::U32 => "unsigned",
            Self::I64 => "long long",
            Self::U64 => "unsigned long long",
            Self::Float => "float",
            Self::Double => "double",
            Self::Enum => "Colour",
            Self::Half => "__half",
            Self::Bfloat => "__nv_bfloat16",
        }
    }

    /// The kind of value that a plain variable of this type is counted under.
    pub fn kind(self) -> &'static str {
        match self {
            Self::I8 | Self::U8 => "8-bit",
            Self::I16 | Self::U16 => "16-bit",
            Self::I32 | Self::U32 => "32-bit",
            Self::I64 | Self::U64 => "64-bit",
            Self::Bool | Self::Float | Self::Double => self.name(),
            Self::Enum => "enum",
            Self::Half | Self::Bfloat => "small-float",
        }
    }

    /// The number that a small float's `bits` stand for, and how far off its printed form may be.
    pub fn small_float(self, bits: &str) -> Option<(f64, f64)> {
        let (fraction_bits, bias) = match self {
            Self::Half => (10, 15),
            Self::Bfloat => (7, 127),
            _ => return None,
        };
        let (bits, one) = (bits.parse::<i32>().ok()?, 1 << fraction_bits);
        let unit = 2f64.powi(((bits & 0x7fff) >> fraction_bits) - bias - fraction_bits);
        let size = f64::from(one + bits % one) * unit;
        Some((if bits & 0x8000 == 0 { size } else { -size }, unit / 4.0))
    }

    /// Makes a value of this type from any `unsigned`. A float is a small multiple of a quarter, so
    /// it is exact and fits an `int`. A small float is made from the bits of a normal number.
    pub fn convert(self, unsigned: &str) -> String {
        match self {
            Self::Bool => format!("{unsigned} % 3 == 0"),
            Self::U32 => unsigned.to_owned(),
            Self::I64 | Self::U64 => {
                format!("({})({unsigned} * 0x9e3779b97f4a7c15ull)", self.name())
            }
            Self::Float => format!("(short){unsigned} / 4.f"),
            Self::Double => format!("(int){unsigned} / 4."),
            Self::Enum => format!("(Colour)({unsigned} % 3)"),
            Self::Half => format!("__ushort_as_half(({unsigned} & 0xbfff) | 0x2000)"),
            Self::Bfloat => format!("__ushort_as_bfloat16(({unsigned} & 0xbfff) | 0x2000)"),
            _ => format!("({}){unsigned}", self.name()),
        }
    }

    /// Even an `unsigned` is cast, because as a bit-field it would be promoted to `int`.
    pub fn to_unsigned(self, value: &str) -> String {
        match self {
            Self::Float | Self::Double => format!("(unsigned)(int){value}"),
            _ => format!("(unsigned){}", self.for_printf(value).1),
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I8 | Self::U8 => 8,
            Self::I16 | Self::U16 | Self::Half | Self::Bfloat => 16,
            Self::I32 | Self::U32 | Self::Float | Self::Enum => 32,
            Self::I64 | Self::U64 | Self::Double => 64,
        }
    }

    pub fn is_small_float(self) -> bool {
        matches!(self, Self::Half | Self::Bfloat)
    }

    /// The conversion and the argument that print `value` with no loss.
    pub fn for_printf(self, value: &str) -> (&'static str, String) {
        match self {
            Self::U32 => ("%u", value.into()),
            Self::I64 => ("%lld", value.into()),
            Self::U64 => ("%llu", value.into()),
            Self::Float | Self::Double => ("%.2f", value.into()),
            Self::Half => ("%d", format!("__half_as_ushort({value})")),
            Self::Bfloat => ("%d", format!("__bfloat16_as_ushort({value})")),
            _ => ("%d", value.into()),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Scalar(Scalar),
    /// Holds the start of the type's name, such as `int` for `int2`.
    Vector(&'static str, Scalar, usize),
    Array(Scalar, usize),
    Struct(Vec<Scalar>),
    /// Only the first member is ever used, because C++ does not define a read of another.
    Union(Scalar, Scalar),
    /// Each field's type and width.
    BitFields(Vec<(Scalar, usize)>),
    Pointer(Scalar),
    Reference(Scalar),
}

impl Type {
    /// The scalars that a variable of this type holds or leads to.
    pub fn parts(&self) -> Vec<Scalar> {
        match self {
            Self::Scalar(one) | Self::Pointer(one) | Self::Reference(one) | Self::Union(one, _) => {
                vec![*one]
            }
            Self::Vector(_, each, length) | Self::Array(each, length) => vec![*each; *length],
            Self::Struct(members) => members.clone(),
            Self::BitFields(fields) => fields.iter().map(|(scalar, _)| *scalar).collect(),
        }
    }

    /// The expression for one of the [`Self::parts`] of the variable `name`.
    pub fn part(&self, name: &str, index: usize) -> String {
        match self {
            Self::Scalar(_) | Self::Reference(_) => name.to_owned(),
            Self::Pointer(_) => format!("{name}[0]"),
            Self::Vector(..) => format!("{name}.{}", ["x", "y", "z", "w"][index]),
            Self::Array(..) => format!("{name}[{index}]"),
            Self::Struct(_) | Self::Union(..) | Self::BitFields(_) => format!("{name}.m{index}"),
        }
    }

    pub fn is_indirect(&self) -> bool {
        matches!(self, Self::Pointer(_) | Self::Reference(_))
    }

    /// Whether it is aligned to 16 bytes, which is more than a device function's stack is on entry.
    pub fn is_over_aligned(&self) -> bool {
        use Scalar::*;
        matches!(self, Self::Vector(_, I32 | U32 | Float, 4) | Self::Vector(_, Double, _))
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Scalar(scalar) => scalar.kind(),
            Self::Vector(..) => "vector",
            Self::Array(..) => "array",
            Self::Struct(_) => "struct",
            Self::Union(..) => "union",
            Self::BitFields(_) => "bit-field",
            Self::Pointer(_) => "pointer",
            Self::Reference(_) => "reference",
        }
    }

    /// The type's name. A struct or a union is named after the `id` of its variable.
    pub fn name(&self, id: u32) -> String {
        match self {
            Self::Scalar(scalar) | Self::Array(scalar, _) => scalar.name().into(),
            Self::Vector(stem, _, length) => format!("{stem}{length}"),
            Self::Struct(_) | Self::Union(..) | Self::BitFields(_) => format!("S{id}"),
            Self::Pointer(scalar) => format!("const {} *", scalar.name()),
            Self::Reference(scalar) => format!("const {} &", scalar.name()),
        }
    }

    pub fn declare(&self, id: u32, name: &str) -> String {
        match self {
            Self::Array(_, length) => format!("{} {name}[{length}]", self.name(id)),
            Self::Pointer(_) | Self::Reference(_) => format!("{}{name}", self.name(id)),
            _ => format!("{} {name}", self.name(id)),
        }
    }

    /// The line that must come before the type is used, if it is not one of CUDA's.
    pub fn definition(&self, id: u32) -> Option<String> {
        let plain = |scalar: &Scalar| (*scalar, String::new());
        let (keyword, members) = match self {
            Self::Struct(members) => ("struct", members.iter().map(plain).collect_vec()),
            Self::Union(first, second) => ("union", vec![plain(first), plain(second)]),
            Self::BitFields(fields) => {
                ("struct", fields.iter().map(|(it, width)| (*it, format!(" : {width}"))).collect())
            }
            _ => return None,
        };
        let members = members.iter().enumerate();
        let mut members = members.map(|(at, (it, width))| format!("{} m{at}{width};", it.name()));
        Some(format!("{keyword} S{id} {{ {} }};", members.join(" ")))
    }
}
