//! Writes declarations, and keeps track of the variables that are in scope.

use std::mem::replace;

use itertools::Itertools;

use super::Writer;
use crate::explore::tree::{Expression, Form, Id, Initial, Memory, Place, Variable};
use crate::explore::types::{Scalar, Type};

/// A variable that is in scope.
#[derive(Clone)]
pub(super) struct Binding {
    pub id: Id,
    pub name: String,
    pub of_type: Type,
    pub form: Form,
    /// Where a pointer or a reference leads, unless that is to a local variable.
    pub leads_into: Option<Memory>,
    pub is_writable: bool,
    /// A lambda may read what it captures. Compilers differ in what they call it, so it is not probed.
    pub is_captured: bool,
    pub is_shadowing: bool,
    pub is_widened: bool,
}

impl Binding {
    pub fn new(id: Id, of_type: Type) -> Self {
        Self {
            id,
            name: format!("v{id}"),
            is_writable: !of_type.is_indirect(),
            of_type,
            form: Form::Local,
            leads_into: None,
            is_captured: false,
            is_shadowing: false,
            is_widened: false,
        }
    }

    /// No thread writes to what another can see, or to what C++ makes constant.
    pub fn in_form(self, form: Form) -> Self {
        let is_own = matches!(form, Form::Local | Form::Member | Form::InheritedMember);
        Self { form, is_writable: self.is_writable && is_own, ..self }
    }

    pub fn declaration(&self) -> String {
        self.of_type.declare(self.id, &self.name)
    }

    fn part(&self, index: usize) -> String {
        match self.form {
            Form::StructuredBinding => format!("{}_{index}", self.name),
            _ => self.of_type.part(&self.name, index),
        }
    }

    /// A list in braces gets its type's name, so that it can stand as an argument.
    fn typed(&self, value: String) -> String {
        if value.starts_with('{') { self.of_type.name(self.id) + &value } else { value }
    }
}

pub(super) fn declarations(bindings: &[Binding]) -> Vec<String> {
    bindings.iter().map(Binding::declaration).collect()
}

impl Writer {
    pub(super) fn declare(&mut self, variable: &Variable, form: Form, shadows: Option<Id>) {
        let is_hidden = |it: &Binding| Some(it.id) == shadows && it.is_writable;
        let hidden = self.scope.iter().position(is_hidden).map(|at| self.scope.remove(at));
        let Some((mut binding, value)) = self.bind_as(variable, form) else { return };
        binding.is_shadowing = hidden.is_some();
        binding.name = hidden.map_or(binding.name, |hidden| hidden.name);
        let (id, plain) = (variable.id, format!("{} = {value};", binding.declaration()));
        let space = if id.is_multiple_of(2) { "__device__" } else { "__constant__" };
        match form {
            Form::Constexpr => self.line(format!("constexpr {plain}")),
            Form::StaticLocal => self.line(format!("static {plain}")),
            Form::FileStatic => self.types.push(format!("static {space} {plain}")),
            Form::InNamespace => {
                self.types.push(format!("namespace n{id} {{ {space} {plain} }}"));
                binding.name = format!("n{id}::{}", binding.name);
            }
            Form::StaticMember => {
                // A compiler need not describe a class that has no object.
                self.types
                    .push(format!("struct K{id} {{ unsigned own; static constexpr {plain} }};"));
                self.line(format!("K{id} k{id} = {{ME}};"));
                binding.name = format!("k{id}.{}", binding.name);
            }
            Form::StructuredBinding => {
                let mut names = (0..binding.of_type.parts().len()).map(|at| binding.part(at));
                self.line(format!("auto [{}] = {};", names.join(", "), binding.typed(value)));
            }
            _ => self.line(plain),
        }
        self.scope.push(binding);
    }

    /// The parameters, and the argument for each.
    pub(super) fn parameters(&mut self, parameters: &[Variable]) -> (Vec<Binding>, Vec<String>) {
        parameters.iter().filter_map(|parameter| self.parameter(parameter, Form::Local)).unzip()
    }

    pub(super) fn parameter(
        &mut self,
        variable: &Variable,
        form: Form,
    ) -> Option<(Binding, String)> {
        let (binding, value) = self.bind_as(variable, form)?;
        let argument = binding.typed(value);
        Some((binding, argument))
    }

    fn bind_as(&mut self, variable: &Variable, form: Form) -> Option<(Binding, String)> {
        let is_constant = self.is_constant || form.is_constant();
        let outer = replace(&mut self.is_constant, is_constant);
        let bound = self.bind(variable);
        self.is_constant = outer;
        bound.map(|(binding, value)| (binding.in_form(form), value))
    }

    /// The variable and its first value. There is none if it would point to what is not in scope.
    fn bind(&mut self, variable: &Variable) -> Option<(Binding, String)> {
        let Variable { id, of_type, initial } = variable;
        let mut binding = Binding::new(*id, of_type.clone());
        let target = match initial {
            Initial::Values(values) => {
                self.types.extend(of_type.definition(*id));
                self.note_alignment(of_type.is_over_aligned());
                let parts = of_type.parts().into_iter().zip(values);
                let list = parts.map(|(it, value)| it.convert(&self.expression(value))).join(", ");
                let is_scalar = matches!(of_type, Type::Scalar(_));
                binding.is_widened = matches!(of_type, Type::Scalar(Scalar::I16 | Scalar::U16))
                    && matches!(values[..], [Expression::Read(from)]
                        if matches!(self.find(from), Some((.., Scalar::I8 | Scalar::U8))));
                return Some((binding, if is_scalar { list } else { format!("{{{list}}}") }));
            }
            Initial::AddressOf(place) => {
                let is_on_stack = |it: &Binding| {
                    !it.is_captured && (it.form == Form::Local || it.form == Form::Member)
                };
                let (owner, target, _) = self.find(*place).filter(|it| is_on_stack(it.0))?;
                binding.leads_into = owner.leads_into;
                self.referenced.push(place.variable);
                target
            }
            Initial::AddressIn(memory, index) => {
                binding.leads_into = Some(*memory);
                self.element(*memory, index)
            }
        };
        let is_pointer = matches!(of_type, Type::Pointer(_));
        Some((binding, if is_pointer { format!("&{target}") } else { target }))
    }

    pub(super) fn find(&self, place: Place) -> Option<(&Binding, String, Scalar)> {
        let binding = self.scope.iter().find(|binding| binding.id == place.variable)?;
        let scalar = *binding.of_type.parts().get(place.part)?;
        Some((binding, binding.part(place.part), scalar))
    }
}
