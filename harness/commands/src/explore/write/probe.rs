//! Writes the lines that print values.

use super::variable::Binding;
use super::{Line, Writer};
use crate::explore::listing::{Build, DEPTH, Function, LAST_VALUE, Probe, Probed};
use crate::explore::tree::{Form, Id, Place, Session, Style};
use crate::explore::types::{Scalar, Type};

impl Writer {
    /// `after_call` has the function that the line before calls, and the variable for its result.
    pub(super) fn probe(
        &mut self,
        statement: Id,
        places: &[Place],
        after_call: Option<(Function, &Binding)>,
    ) {
        let depth = (self.function.style == Style::Recursive)
            .then(|| Probed::new(DEPTH.into(), Type::Scalar(Scalar::I32), Scalar::I32));
        let probed = depth.into_iter().chain(places.iter().filter_map(|it| self.probed(*it)));
        let (in_pack, mut values): (Vec<_>, Vec<_>) =
            probed.partition(|it| it.form == Form::PackMember);
        let (mut format, mut arguments) = (String::new(), String::new());
        let mut print = |scalar: Scalar, value: &str| {
            let (conversion, argument) = scalar.for_printf(value);
            format += &format!(" {conversion}");
            arguments.extend((!value.is_empty()).then(|| format!(", {argument}")));
        };
        values.iter().for_each(|it| print(it.scalar, &it.expression));
        // A stop is hardest to get right where its own instruction reads a variable, as in most real
        // lines. A small float is read by a call, in which the stop could then be reported.
        let readable = values.iter().find(|it| !it.scalar.is_small_float());
        let first_read = readable.filter(|_| !statement.is_multiple_of(4)).map(|it| {
            format!("unsigned u{statement} = {}; ", it.scalar.to_unsigned(&it.expression))
        });
        // A pack is printed whole, by one expansion. gdb does not read the packs of g++.
        if !in_pack.is_empty() && after_call.is_none() && self.build != Build::Host {
            let members = self.scope.iter().filter(|it| it.form == Form::PackMember);
            let members = members.filter_map(|it| self.probed(Place { variable: it.id, part: 0 }));
            for (at, member) in members.enumerate() {
                let name = member.expression;
                print(member.scalar, &if at == 0 { format!("{name}...") } else { String::new() });
                values.push(Probed { expression: format!("{name}#{at}"), ..member });
            }
        }
        if let Some((_, result)) = after_call.as_ref().filter(|_| self.session == Session::Stepping)
        {
            let scalar = result.of_type.parts()[0];
            print(scalar, &result.name);
            let plain = Probed::new(LAST_VALUE.into(), result.of_type.clone(), scalar);
            values.push(Probed { form: Form::ReturnValue, ..plain });
        }
        let (margin, first_read) = ("  ".repeat(self.indent), first_read.unwrap_or_default());
        let text = format!("{margin}{first_read}SEE(\"{format}\"{arguments});");
        let probe = Probe {
            statement,
            function: self.function.clone(),
            follows_call_of: after_call.map(|(callee, _)| callee),
            is_in_aligned_code: false,
            values: values.into_iter().map(Probed::through_reference).collect(),
        };
        self.lines.push(Line { text, probe: Some(probe) });
    }

    fn probed(&self, place: Place) -> Option<Probed> {
        let (binding, expression, scalar) = self.find(place).filter(|it| !it.0.is_captured)?;
        let &Binding { form, leads_into, is_writable, is_shadowing, is_widened, .. } = binding;
        let plain = Probed::new(expression, binding.of_type.clone(), scalar);
        // All threads share a kernel's parameter, so one assignment to it would spoil the others.
        let is_writable = is_writable && !self.kernel_parameters.contains(&place.variable);
        let place = Some(place);
        Some(Probed { place, form, leads_into, is_writable, is_shadowing, is_widened, ..plain })
    }
}
