//! The line table of the code that is stepped through, and what follows from it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use warpcheck_session::session::{Debugger, SessionResult};

/// A function that the driver has not loaded yet has its lines at addresses from 0.
const LOWEST_LOADED: u64 = 1 << 22;
/// No more bytes of code than these are searched for a jump.
const LONGEST_LINE: u64 = 16 << 10;

/// The line that begins at each address.
#[derive(Debug, Default)]
pub struct LineTable(BTreeMap<u64, u32>);

pub fn hexadecimal(text: &str) -> Option<u64> {
    let digits = text.split_once("0x")?.1.split(|it: char| !it.is_ascii_hexdigit()).next()?;
    u64::from_str_radix(digits, 16).ok()
}

impl LineTable {
    /// That of the module in which the program stands at `address`.
    pub fn ask(debugger: &mut Debugger, address: u64) -> SessionResult<Self> {
        Ok(Self::parse(&debugger.console("maintenance info line-table")?, address))
    }

    fn parse(printed: &str, address: u64) -> Self {
        let (mut modules, mut module) = (BTreeMap::<_, BTreeMap<_, _>>::new(), "");
        for row in printed.lines() {
            module = row.strip_prefix("objfile: ").unwrap_or(module);
            let Some((_, line, start)) = row.split_whitespace().next_tuple() else { continue };
            let is_statement = row.split_whitespace().contains(&"Y");
            let start = hexadecimal(start).filter(|start| is_statement && *start >= LOWEST_LOADED);
            let line = line.parse().ok().filter(|line| *line > 0);
            modules.entry(module).or_default().extend(start.zip(line));
        }
        let nearest =
            |lines: &BTreeMap<u64, u32>| lines.range(..=address).next_back().map(|it| *it.0);
        Self(modules.into_values().max_by_key(nearest).unwrap_or_default())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn starts_after(&self, address: u64) -> impl Iterator<Item = u64> {
        self.0.range(address.saturating_add(1)..).map(|(start, _)| *start)
    }

    /// Where a step from `address` must end at the latest: at the start of the next line, if nothing
    /// before that can lead elsewhere.
    pub fn due(&self, debugger: &mut Debugger, address: u64) -> SessionResult<Option<u64>> {
        let Some(next) = self.next_line(address) else { return Ok(None) };
        let command = format!("-data-disassemble -s {address:#x} -e {next:#x} -- 0");
        let Ok(code) = debugger.connection.try_command(&command)? else { return Ok(None) };
        let code = code.rows("asm_insns").map(|row| row.text("inst").unwrap_or_default());
        let code = code.collect_vec();
        Ok((!code.is_empty() && code.into_iter().all(falls_through)).then_some(next))
    }

    fn next_line(&self, address: u64) -> Option<u64> {
        let (_, own) = self.0.range(..=address).next_back()?;
        let mut later =
            self.0.range(address.saturating_add(1)..address.saturating_add(LONGEST_LINE));
        later.find(|(_, line)| *line != own).map(|(start, _)| *start)
    }
}

/// Whether the next instruction follows at once. The small letters are those of x86-64 and Arm.
fn falls_through(instruction: &str) -> bool {
    static OTHERS: LazyLock<Regex> = LazyLock::new(|| {
        let device = "BR|JM|CAL|JCAL|RET|RTT|EXIT|KILL|BPT|BAR|BSYNC|WARPSYNC|SYNC|UCGABAR|NANO";
        let host = r"j|call|ret|rep|notrack|bnd|b\b|b[lr]|[ct]bn?z";
        Regex::new(&format!(r"^(@\S+\s+)?({device}|{host})")).expect("a constant pattern")
    });
    let instruction = instruction.trim();
    instruction.starts_with(|it: char| it == '@' || it.is_ascii_alphabetic())
        && !OTHERS.is_match(instruction)
}

/// For each of `addresses`, where its function begins.
pub fn function_starts(
    debugger: &mut Debugger,
    addresses: &[u64],
) -> SessionResult<Vec<Option<u64>>> {
    let ask = |address| format!("-data-evaluate-expression \"(void *) {address:#x}\"");
    let answers = debugger.connection.try_commands(&addresses.iter().map(ask).collect_vec())?;
    let start = |(answer, address): (Result<warpcheck_core::mi::Fields, _>, &u64)| {
        let answer = answer.ok()?;
        let symbol = answer.text("value")?.strip_suffix('>')?;
        let offset = symbol.rsplit_once('+').and_then(|(_, offset)| offset.parse().ok());
        address.checked_sub(offset.unwrap_or(0))
    };
    Ok(answers.into_iter().zip(addresses).map(start).collect())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    const TABLE: &str = "\
objfile: /w/app ((struct objfile *) 0x1)
INDEX  LINE   REL-ADDRESS        UNREL-ADDRESS      IS-STMT PROLOGUE-END
0      30     0x0000555555555000 0x0000000000001000 Y
objfile: /tmp/elf.o ((struct objfile *) 0x2)
symtab: /w/k.cu ((struct symtab *) 0x3)
0      9      0x00007ffddb7ad700 0x00007ffddb7ad700 Y
1      9      0x00007ffddb7ad910 0x00007ffddb7ad910 Y
2      10     0x00007ffddb7ad920 0x00007ffddb7ad920
3      11     0x00007ffddb7ada70 0x00007ffddb7ada70 Y
4      END    0x00007ffddb7ae880 0x00007ffddb7ae880 Y
5      40     0x0000000000000110 0x0000000000000110 Y
";

    #[test]
    fn the_table_has_the_loaded_statements_of_one_module() {
        let table = LineTable::parse(TABLE, 0x7ffd_db7a_d910);
        let starts = table.starts_after(0).map(|start| start & 0xfff);
        assert_eq!(starts.collect_vec(), [0x700, 0x910, 0xa70]);
        assert_eq!(table.next_line(0x7ffd_db7a_d700), Some(0x7ffd_db7a_da70));
    }

    #[rstest]
    #[case("IADD3 R4,P0,R16,0x30,RZ", true)]
    #[case("@!P0 MOV R4,RZ", true)]
    #[case("@P0 BRA 0x7ffddb7ad760", false)]
    #[case("CALL.ABS.NOINC 0x0", false)]
    #[case("BAR.SYNC.DEFER_BLOCKING 0x0", false)]
    #[case("jle    0x1150", false)]
    #[case("", false)]
    fn only_a_known_plain_instruction_falls_through(#[case] instruction: &str, #[case] does: bool) {
        assert_eq!(falls_through(instruction), does);
    }
}
