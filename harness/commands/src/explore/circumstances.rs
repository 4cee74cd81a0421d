//! What a generated program knows of a fault, for the triggers of the known defects.

use warpcheck_core::model::{Act, Circumstances, Fact, Storage, ValueKind};

use super::listing::{Build, Probed};
use super::tree::{Form, Memory};
use super::truth::{TrueFrame, unwound};
use super::types::{Scalar, Type};

/// For an answer that is known to be wrong. `callees` are the frames within the one that it is about.
pub fn of(act: Act, build: Build, callees: &[TrueFrame]) -> Circumstances {
    let is_inlined = |frame: &TrueFrame| frame.probe.function.is_inlined();
    let unwound = unwound(callees);
    Circumstances { is_wrong: Some(true), ..Circumstances::of(act) }
        .with(Fact::Mi, true)
        .with(Fact::Device, build != Build::Host)
        .with(Fact::Optimised, build == Build::Lines)
        .with(Fact::Caller, !unwound.is_empty())
        .with(Fact::AroundInlined, callees.last().is_some_and(is_inlined))
        .with(Fact::InlinedCallee, unwound.iter().any(is_inlined))
        .with(Fact::AlignedCallee, unwound.iter().any(|frame| frame.probe.is_in_aligned_code))
}

/// Adds what is known of the variable.
pub fn with_value(circumstances: Circumstances, probed: &Probed) -> Circumstances {
    // Whether a variable gets a register is the compiler's choice.
    let storage = probed.form.is_static().then_some(Storage::Global);
    let expression = Some(probed.expression.clone());
    Circumstances { expression, kind: Some(kind_of(probed)), storage, ..circumstances }
        .with(Fact::Shadowing, probed.is_shadowing)
        .with(Fact::Reassigned, probed.is_reassigned)
        .with(Fact::Referenced, probed.is_referenced)
        .with(Fact::Widened, probed.is_widened)
        .with(Fact::BitField, matches!(probed.of_type, Type::BitFields(_)))
        .with(Fact::Inherited, probed.form == Form::InheritedMember)
        .with(Fact::InNamespace, probed.form == Form::InNamespace)
        .with(Fact::StaticMember, probed.form == Form::StaticMember)
        .with(Fact::StructuredBinding, probed.form == Form::StructuredBinding)
        .with(Fact::PackMember, probed.form == Form::PackMember)
        .with(Fact::IntoShared, probed.leads_into == Some(Memory::Shared))
}

fn kind_of(probed: &Probed) -> ValueKind {
    use Scalar::*;
    match probed.of_type {
        _ if probed.form.is_behind_this() => ValueKind::Pointer,
        Type::Pointer(_) => ValueKind::Pointer,
        Type::Reference(_) => ValueKind::Reference,
        Type::Array(..) => ValueKind::Array,
        Type::Vector(..) | Type::Struct(_) | Type::Union(..) | Type::BitFields(_) => {
            ValueKind::Struct
        }
        Type::Scalar(Bool) => ValueKind::Bool,
        Type::Scalar(I8 | U8) => ValueKind::Int8,
        Type::Scalar(I16 | U16) => ValueKind::Int16,
        Type::Scalar(I32 | U32) => ValueKind::Int32,
        Type::Scalar(I64 | U64) => ValueKind::Int64,
        Type::Scalar(Float) => ValueKind::Float,
        Type::Scalar(Double) => ValueKind::Double,
        Type::Scalar(Enum) => ValueKind::Enum,
        Type::Scalar(Half | Bfloat) => ValueKind::Half,
    }
}
