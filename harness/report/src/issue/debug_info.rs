//! Picks from the output of `cuobjdump -elf` the debug information behind a compiler's fault.

use std::ops::Range;

use itertools::Itertools;
use warpcheck_core::model::Reproducer;

/// The debug information of a report's program, or why there is none.
pub enum DebugInfo {
    Read { compiler: String, lines: Vec<String> },
    Unavailable(String),
}

/// Where the script stops last, and what it asks there.
#[derive(Debug, PartialEq)]
pub struct Question {
    pub file: String,
    pub line: u64,
    /// The variable that is printed in the innermost frame. With none, the question is how to unwind.
    pub variable: Option<String>,
}

impl Question {
    pub fn of(reproducer: &Reproducer) -> Option<Self> {
        let script = reproducer.script.iter().filter(|line| !line.starts_with('#')).collect_vec();
        let place = |line: &str| {
            let location = line.strip_prefix("break ").or(line.strip_prefix("tbreak "))?;
            let (file, number) = location.split(' ').next()?.split_once(':')?;
            Some((file.to_owned(), number.parse().ok()?))
        };
        let last_break = script.iter().rposition(|line| place(line).is_some())?;
        let (file, line) = place(script[last_break])?;
        let leaves_frame =
            |line: &&String| line.starts_with("frame ") || line.contains("select-frame");
        let is_innermost = !script[last_break..].iter().any(leaves_frame);
        let last_read = script[last_break..].iter().rev().find_map(|it| it.strip_prefix("print "));
        let expression = last_read.filter(|_| is_innermost);
        let words = expression
            .into_iter()
            .flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c)));
        let variable = words.into_iter().find(|word| !word.is_empty()).map(str::to_owned);
        Some(Self { file, line, variable })
    }

    /// `None` if the dump does not have the line.
    pub fn answer(&self, dump: &str) -> Option<Vec<String>> {
        let dump = Dump(dump);
        let file = dump.file_number(&self.file)?;
        let address = dump.address_of(file, self.line)?;
        let entries = dump.entries();
        let is_before = |entry: &Entry| {
            entry.tag == "DW_TAG_subprogram"
                && entry.number("DW_AT_decl_file") == Some(file)
                && entry.number("DW_AT_decl_line").is_some_and(|line| line <= self.line)
        };
        let functions = entries.iter().enumerate().filter(|(_, entry)| is_before(entry));
        let Some((start, function)) = functions.max_by_key(|(_, it)| it.number("DW_AT_decl_line"))
        else {
            // A build with only line tables describes no function, but still has unwinding rules.
            return Some(vec![
                format!(".debug_line: line {} begins at {address:#x} of its kernel", self.line),
                format!(".debug_frame, on the return address: {}", dump.return_rules().join("; ")),
            ]);
        };
        let name = function.get("DW_AT_name")?;
        let symbol = function.get("DW_AT_MIPS_linkage_name").unwrap_or(name);

        let mut lines =
            vec![format!(".debug_line: line {} begins at {name}+{address:#x}", self.line)];
        let Some(variable) = &self.variable else {
            lines.push(format!(".debug_frame for {name}: {}", dump.frame_rules(symbol).join("; ")));
            return Some(lines);
        };
        if let Some((_, own_name)) = variable.rsplit_once("::") {
            let is_named = |entry: &&Entry| {
                entry.tag == "DW_TAG_variable"
                    && entry.get("DW_AT_name").is_some_and(|name| name.contains(own_name))
            };
            let named = entries.iter().filter(is_named);
            lines.extend(named.flat_map(|entry| dump.describe(entry, symbol, address)));
            return Some(lines);
        }
        let inner = entries[start + 1..].iter().take_while(|entry| entry.depth > function.depth);
        let mut named = inner.filter(|entry| entry.get("DW_AT_name") == Some(variable)).peekable();
        if named.peek().is_none() {
            lines.push(format!(".debug_info: {name} has no entry for {variable}"));
        }
        lines.extend(named.flat_map(|entry| dump.describe(entry, symbol, address)));
        Some(lines)
    }
}

/// An entry of `.debug_info`.
struct Entry<'a> {
    depth: u32,
    tag: &'a str,
    attributes: Vec<(&'a str, &'a str)>,
}

impl<'a> Entry<'a> {
    fn get(&self, name: &str) -> Option<&'a str> {
        self.attributes.iter().find(|(own, _)| *own == name).map(|(_, value)| *value)
    }

    fn number(&self, name: &str) -> Option<u64> {
        hex(self.get(name)?)
    }
}

fn hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text.trim_end_matches(',').strip_prefix("0x")?, 16).ok()
}

fn span(range: &Range<u64>) -> String {
    format!("[{:#x}, {:#x})", range.start, range.end)
}

struct Dump<'a>(&'a str);

impl<'a> Dump<'a> {
    /// The lines of a section. nvcc adds a cubin with no code, whose sections are shorter.
    fn section(&self, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let is_it = |text: &&str| text.split_whitespace().next() == Some(name);
        let section = self.0.split("\n.section ").filter(is_it).max_by_key(|text| text.len());
        section.unwrap_or_default().lines().skip(1).map(str::trim)
    }

    fn file_number(&self, file: &str) -> Option<u64> {
        let table = self.section(".debug_line").skip_while(|it| *it != "The File Name Table:");
        let row =
            table.take_while(|row| !row.is_empty()).find(|it| it.ends_with(&format!(" {file}")))?;
        row.split_whitespace().next()?.parse().ok()
    }

    /// The offset in its function at which a line begins.
    fn address_of(&self, file: u64, line: u64) -> Option<u64> {
        let (mut current_file, mut current_line, mut address) = (1, 1, 0);
        for statement in self.section(".debug_line") {
            let words = statement.split_whitespace().collect_vec();
            match words[..] {
                ["Set", "File", "Name", "to", "entry", number, ..] => {
                    current_file = number.parse().ok()?
                }
                ["Advance", "Line", .., number] => current_line = number.parse().ok()?,
                ["Advance", "PC", .., to] | [.., "set", "Address", "to", to] => address = hex(to)?,
                [.., "End", "of", "Sequence"] => (current_file, current_line) = (1, 1),
                ["Special", "opcode", .., "to", to, "and", "Line", "by", _, "to", number] => {
                    (address, current_line) = (hex(to)?, number.parse().ok()?);
                }
                _ => {}
            }
            let adds_row = matches!(words[..], ["Copy"] | ["Special", ..]);
            if adds_row && (current_file, current_line) == (file, line) {
                return Some(address);
            }
        }
        None
    }

    fn entries(&self) -> Vec<Entry<'a>> {
        let mut entries: Vec<Entry> = Vec::new();
        for line in self.section(".debug_info") {
            let depth = line.strip_prefix('<').and_then(|it| it.split_once('>')?.0.parse().ok());
            if let Some(depth) = depth {
                let tag = line.rsplit(' ').next().unwrap_or_default().trim_end_matches(')');
                entries.push(Entry { depth, tag, attributes: Vec::new() });
            } else if let (Some(entry), Some((name, value))) =
                (entries.last_mut(), line.split_once('\t'))
            {
                entry.attributes.push((name.trim(), value.trim()));
            }
        }
        entries
    }

    /// A variable's locations, and the machine register behind the one that holds at `address`.
    fn describe(&self, entry: &Entry, function: &str, address: u64) -> Vec<String> {
        let (name, line) = (entry.get("DW_AT_name"), entry.number("DW_AT_decl_line"));
        let head = format!("{} {} of line {}", entry.tag, name.unwrap_or("?"), line.unwrap_or(0));
        let Some(location) = entry.get("DW_AT_location") else {
            return vec![format!(".debug_info: {head} has no DW_AT_location")];
        };
        let (text, at_stop) = match hex(location) {
            Some(offset) => {
                let list = self.location_list(offset);
                let text =
                    list.iter().map(|(range, it)| format!("{} {it}", span(range))).join("; ");
                let at_stop = list.into_iter().find(|(range, _)| range.contains(&address));
                (format!(".debug_loc: {head}: {text}"), at_stop.map(|(_, it)| it))
            }
            None => {
                let expression = location.split_once('(').map_or(location, |(_, it)| it);
                let expression = expression.trim_end_matches(')').to_owned();
                (format!(".debug_info: {head}: {expression}"), Some(expression))
            }
        };
        let register = at_stop.as_ref().and_then(|it| it.strip_prefix("DW_OP_regx: "));
        [text].into_iter().chain(register.map(|it| self.machine_registers(function, it))).collect()
    }

    /// cuobjdump prints the addresses as they are stored. Where the section has relocations with
    /// addends, those are the addresses that a debugger sees.
    fn location_list(&self, offset: u64) -> Vec<(Range<u64>, String)> {
        let relocations = self.section(".rela.debug_loc").filter_map(|line| {
            let (place, _, _, addend) = line.split_whitespace().collect_tuple()?;
            Some((hex(place)?, hex(addend)?))
        });
        let relocated = relocations.filter(|(place, _)| *place >= offset).sorted();
        let mut relocated = relocated.map(|(_, addend)| addend).tuples();
        let heading = format!(".debug_loc + {offset}:");
        let rows = self.section(".debug_loc").skip_while(|line| *line != heading).skip(1);
        let parse = |row: &str| {
            let (start, end, expression) =
                row.split('\t').filter(|it| !it.is_empty()).collect_tuple()?;
            let (start, end) = relocated.next().or(hex(start).zip(hex(end)))?;
            Some((start..end, expression.trim().to_owned()))
        };
        rows.map_while(parse).collect()
    }

    fn machine_registers(&self, function: &str, register: &str) -> String {
        let heading = format!("Function Name: {function}");
        let rows = self.section(".nv_debug_info_reg_sass").skip_while(|line| *line != heading);
        let rows = rows.skip(1).take_while(|line| !line.starts_with("Function Name:"));
        let prefix = format!("(reg: {register}) ");
        let places = rows.filter_map(|row| {
            let (place, start, end) = row.strip_prefix(&prefix)?.split(", ").collect_tuple()?;
            Some(format!("{} in {place}", span(&(hex(start)?..hex(end)?))))
        });
        let places = places.collect_vec().join("; ");
        let places = if places.is_empty() { "no entry" } else { &places };
        format!(".nv_debug_info_reg_sass: {register}: {places}")
    }

    /// The rules of all functions for R20 and R21, in which a call passes the return address.
    fn return_rules(&self) -> Vec<String> {
        let is_of_it = |line: &&str| {
            line.starts_with("DW_CFA")
                && line.split([' ', ',']).any(|it| it == "R20" || it == "R21")
        };
        // An expression is given as bytes, and then in words.
        let in_words = |line: &str| match line.split_once("byte block:") {
            Some((rule, block)) => {
                format!(
                    "{} {}",
                    rule.split(',').next().unwrap_or(rule),
                    &block[block.find('(').unwrap_or(0)..]
                )
            }
            None => line.to_owned(),
        };
        self.section(".debug_frame").filter(is_of_it).map(in_words).unique().collect()
    }

    fn frame_rules(&self, function: &str) -> Vec<&'a str> {
        let is_heading = |line: &&str| line.split_whitespace().eq(["function:", function]);
        let lines = self.section(".debug_frame").skip_while(|line| !is_heading(line)).skip(2);
        lines
            .take_while(|line| line.starts_with("DW_CFA"))
            .filter(|it| *it != "DW_CFA_nop")
            .collect()
    }
}
