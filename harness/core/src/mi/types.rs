//! Reads the kind and the storage of a variable from the name of its type. cuda-gdb puts the address
//! space into that name, as in `@generic int * @register`.

use crate::model::{Storage, ValueKind};

/// `resolved` is what `ptype` prints, in which no typedef is left. A declaration's words do too, and
/// give `None` for a name that only the program defines.
pub fn kind(resolved: &str) -> Option<ValueKind> {
    let outline = outline(resolved);
    let words = outline.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '@');
    let words: Vec<_> = words.collect();
    let has = |names: &[&str]| words.iter().any(|word| names.contains(word));
    let stars = outline.matches('*').count();
    Some(match () {
        () if outline.contains('&') => ValueKind::Reference,
        () if outline.contains('[') && !outline.contains("(*") => ValueKind::Array,
        () if stars == 1 && has(&["char"]) && !outline.contains('[') => ValueKind::Text,
        () if stars > 0 => ValueKind::Pointer,
        () if has(&["__half", "__nv_bfloat16", "half", "_Float16"]) => ValueKind::Half,
        () if has(&["enum"]) => ValueKind::Enum,
        () if has(&["struct", "class", "union"]) => ValueKind::Struct,
        () if has(&["bool"]) => ValueKind::Bool,
        () if has(&["char", "int8_t", "uint8_t"]) => ValueKind::Int8,
        () if has(&["short", "int16_t", "uint16_t"]) => ValueKind::Int16,
        () if has(&["double"]) => ValueKind::Double,
        () if has(&["float"]) => ValueKind::Float,
        () if has(&["long", "__int128", "int64_t", "uint64_t", "size_t"]) => ValueKind::Int64,
        () if has(&["int", "unsigned", "int32_t", "uint32_t"]) => ValueKind::Int32,
        () => return None,
    })
}

/// The last space that the name gives is the variable's own. An earlier one is what it points to.
pub fn storage(type_name: &str) -> Option<Storage> {
    let outline = outline(type_name);
    let own = outline.rsplit(['*', '&']).next()?;
    Some(match own.split_once('@')?.1.split(|c: char| !c.is_alphabetic()).next()? {
        "register" => Storage::Register,
        "local" => Storage::Local,
        "shared" => Storage::Shared,
        "global" | "managed" => Storage::Global,
        "constant" => Storage::Constant,
        "parameter" => Storage::Parameter,
        _ => return None,
    })
}

/// The name without the members and the arguments of templates.
fn outline(type_name: &str) -> String {
    let mut depth = 0;
    let is_outside = |c: &char| {
        let opens = matches!(c, '{' | '<');
        depth += i32::from(opens) - i32::from(matches!(c, '}' | '>'));
        depth == 0 && !matches!(c, '}' | '>')
    };
    // A member such as `operator<` would upset the count.
    let without_members = match (type_name.find('{'), type_name.rfind('}')) {
        (Some(start), Some(end)) if start < end => {
            format!("{} {}", &type_name[..start], &type_name[end + 1..])
        }
        _ => type_name.to_owned(),
    };
    without_members.chars().filter(is_outside).collect()
}

#[cfg(test)]
mod tests {
    use crate::model::Storage::*;
    use crate::model::ValueKind::*;
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("@register long long", Some(Int64), Some(Register))]
    #[case("@parameter unsigned short", Some(Int16), Some(Parameter))]
    #[case("@generic int * @register", Some(Pointer), Some(Register))]
    #[case("@generic int *", Some(Pointer), None)]
    #[case("const @generic char * @register", Some(Text), Some(Register))]
    #[case("@generic int & @register", Some(Reference), Some(Register))]
    #[case("@shared float [32]", Some(Array), Some(Shared))]
    #[case("@local struct Span {\n @generic char * @local to;\n}", Some(Struct), Some(Local))]
    #[case("@local struct Box<char *> {\n bool operator<(int);\n}", Some(Struct), Some(Local))]
    #[case(
        "const @generic struct Box {\n int a;\n} * const @register",
        Some(Pointer),
        Some(Register)
    )]
    #[case("@register enum Slope {_ZN5Slope7fallingE = -1}", Some(Enum), Some(Register))]
    #[case("const bool", Some(Bool), None)]
    #[case("auto", None, None)]
    fn a_type_tells_the_kind_and_the_variables_own_space(
        #[case] name: &str,
        #[case] of_kind: Option<ValueKind>,
        #[case] kept: Option<Storage>,
    ) {
        assert_eq!((kind(name), storage(name)), (of_kind, kept));
    }
}
