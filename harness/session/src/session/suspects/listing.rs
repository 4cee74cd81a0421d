//! What the source around a stop says of a local variable. The debug information does not say whether
//! a variable is assigned again or still in use, and for some variables it is missing altogether.
//!
//! This reads text and not C++, so it answers only for plain declarations, and takes anything that
//! might be an assignment for one.

pub mod constructs;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use warpcheck_core::model::ValueKind;

use super::types;

const ASSIGNS: &str = r"\s*(?:(?:[-+*/%&|^]|<<|>>)?=[^=]|\+\+|--)";

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("names are escaped, and the rest is constant")
}

/// The lines around a stop, without comments and strings.
#[derive(Clone, Debug)]
pub struct Listing {
    text: String,
    first_line: u32,
    /// The line of the stop, in `text`.
    stop: Range<usize>,
}

/// A variable whose declaration is in scope at the stop.
pub struct Local<'a> {
    listing: &'a Listing,
    name: &'a str,
    /// Such as `const bool` or `int *`.
    pub type_name: String,
    /// From the end of its name in the declaration to the end of its block.
    scope: Range<usize>,
}

/// The expression that gave a variable the value that it has at the stop.
pub struct Definition<'a> {
    pub expression: &'a str,
    /// The code that may have run since.
    since: &'a str,
}

impl Listing {
    /// `listed` is what `list` prints.
    pub fn new(listed: &str, stop_line: u32) -> Option<Self> {
        static NOT_CODE: LazyLock<Regex> = LazyLock::new(|| {
            regex(r#"//.*|(?s:/\*.*?\*/)|"(\\.|[^"\\\n])*"|'[{}();,"]'|(?m:^\s*#.*)"#)
        });
        let numbered = listed.lines().filter_map(|line| line.split_once('\t'));
        let lines: BTreeMap<u32, &str> =
            numbered.filter_map(|(number, text)| Some((number.parse().ok()?, text))).collect();
        let (&first_line, whole) = (lines.keys().next()?, lines.values().join("\n") + "\n");
        let blank = |found: &regex::Captures| found[0].replace(|c| c != '\n', " ");
        let text = NOT_CODE.replace_all(&whole, blank).into_owned();
        let index = lines.keys().position(|line| *line == stop_line)?;
        let start = text.split_inclusive('\n').take(index).map(str::len).sum();
        let stop = start..start + text[start..].find('\n')? + 1;
        Some(Self { text, first_line, stop })
    }

    pub fn local<'a>(&'a self, name: &'a str) -> Option<Local<'a>> {
        self.visible_mentions(name).into_iter().find_map(|at| {
            let (type_name, block) = self.declaration(at.clone())?;
            let end = block + block_length(&self.text[block..])?;
            (end >= self.stop.start).then_some(Local {
                listing: self,
                name,
                type_name,
                scope: at.end..end,
            })
        })
    }

    /// Whether the line of the stop may change the variable.
    pub fn line_assigns(&self, name: &str) -> bool {
        assigns(&self.text[self.stop.clone()], name)
    }

    /// The line of the `if` or the `switch` in one of whose later arms the stop is, unless that arm
    /// has assigned the variable by then.
    pub fn branch_before(&self, name: &str) -> Option<u32> {
        static ARM: LazyLock<Regex> = LazyLock::new(|| regex(r"\b(else|case|default)\b"));
        static HEAD: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^[ \t]*(if|switch)\b"));
        let is_open = |from: usize| block_length(&self.text[from..self.stop.start]).is_none();
        let arms = ARM.find_iter(&self.text[..self.stop.end]).map(|it| it.start()).collect_vec();
        let arm = arms.into_iter().rfind(|at| *at >= self.stop.start || is_open(*at))?;
        let heads = HEAD.find_iter(&self.text[..arm]).map(|it| it.start()).collect_vec();
        let head = heads.into_iter().rfind(|at| is_open(*at))?;
        let so_far = &self.text[arm.min(self.stop.start)..self.stop.start];
        let condition = self.text[head..].lines().next()?;
        (!assigns(so_far, name) && !assigns(condition, name) && !has_loop(so_far))
            .then(|| self.first_line + self.text[..head].matches('\n').count() as u32)
    }

    /// Where `name` stands before the stop, in the blocks that are still open there, the last first.
    fn visible_mentions(&self, name: &str) -> Vec<Range<usize>> {
        let before = &self.text[..self.stop.start];
        let is_visible = |at: &Range<usize>| block_length(&before[at.end..]).is_none();
        mentions(before, name).into_iter().rev().filter(is_visible).collect()
    }

    /// The type, if the name at `at` is being declared, and where the variable's block goes on.
    fn declaration(&self, at: Range<usize>) -> Option<(String, usize)> {
        static DECLARES: LazyLock<Regex> = LazyLock::new(|| {
            let type_name = r"(?:[A-Za-z_][\w:]*(?:<[^;=]*?>)?\s+)*?[A-Za-z_][\w:]*(?:<[^;=]*?>)?";
            let earlier = r"[\s*&]+\w+\s*(?:[=\[({](?s:.*))?,";
            let marks = r"(?:\s|[*&]|const\b|__restrict__\b)";
            regex(&format!(r"^\s*({type_name})(?:{earlier}({marks}*)|([\s*&]{marks}*))$"))
        });
        static NO_TYPE: LazyLock<Regex> =
            LazyLock::new(|| regex(r"^(return|else|case|do|goto|delete|throw)\b"));
        static BODY: LazyLock<Regex> = LazyLock::new(|| regex(r"^[\w\s]*\{"));
        static CONTROL: LazyLock<Regex> = LazyLock::new(|| regex(r"\b(if|while|switch)\s*$"));
        let mut start = self.text[..at.start].rfind([';', '{', '}']).map_or(0, |at| at + 1);
        let mut block = at.end;
        if let Some(bracket) = open_bracket(&self.text[start..at.start]).map(|it| start + it) {
            let close = bracket + 1 + length_to(&self.text[bracket + 1..], '(', ')')?;
            let body = BODY.find(&self.text[close + 1..]).map(|it| close + 1 + it.end());
            if self.text[..bracket].trim_end().ends_with("for") {
                start = bracket + 1;
            } else if body.is_some() && !CONTROL.is_match(&self.text[..bracket]) {
                start = bracket + self.text[bracket..at.start].rfind(',').unwrap_or(0) + 1;
            } else {
                return None;
            }
            block = body.unwrap_or(at.end);
        }
        let found = DECLARES.captures(&self.text[start..at.start])?;
        let marks = found.get(2).or(found.get(3))?.as_str().trim();
        let is_array = self.text[at.end..].trim_start().starts_with('[');
        let type_name = format!("{} {marks}{}", &found[1], if is_array { "[]" } else { "" });
        (!NO_TYPE.is_match(&found[1])).then(|| (type_name.trim().to_owned(), block))
    }
}

impl<'a> Local<'a> {
    pub fn is_reassigned(&self) -> bool {
        assigns(&self.listing.text[self.scope.clone()], self.name)
    }

    /// Whether it is a 16-bit copy of an 8-bit local.
    pub fn is_widened(&self) -> bool {
        let source = self.definition(true).and_then(|it| self.listing.local(it.expression));
        types::kind(&self.type_name) == Some(ValueKind::Int16)
            && source.is_some_and(|it| types::kind(&it.type_name) == Some(ValueKind::Int8))
    }

    /// Whether nothing reads it any more. The manual's section 13.5 lets such a variable go.
    pub fn is_dead(&self) -> bool {
        let Listing { text, stop, .. } = self.listing;
        let from = if has_loop(&text[self.scope.start..stop.end.max(self.scope.start)]) {
            self.scope.start
        } else {
            stop.start
        };
        mentions(&text[from..self.scope.end], self.name).is_empty()
    }

    /// An expression that reaches it through a local pointer or reference.
    pub fn alias(&self) -> Option<String> {
        let name = regex::escape(self.name);
        let alias =
            format!(r"\*[\s\w]*?\b(\w+)\s*=\s*&\s*{name}\s*[,;]|&\s*(\w+)\s*=\s*{name}\s*[,;]");
        let so_far = self.listing.text.get(self.scope.start..self.listing.stop.start)?;
        let found = regex(&alias).captures(so_far)?;
        match (found.get(1), found.get(2)) {
            (Some(pointer), _) => {
                let is_kept = !assigns(&so_far[found.get(0)?.end()..], pointer.as_str());
                is_kept.then(|| format!("*{}", pointer.as_str()))
            }
            (_, reference) => Some(format!("{} + 0", reference?.as_str())),
        }
    }

    /// Its initialiser or its last plain assignment, if nothing may have changed it since.
    pub fn definition(&self, is_in_register: bool) -> Option<Definition<'a>> {
        static GIVEN: LazyLock<Regex> = LazyLock::new(|| regex(r"^\s*=([^=;{][^;{]*);"));
        let Listing { text, stop, .. } = self.listing;
        let defines = |at: &Range<usize>| {
            let before = text[..at.start].trim_end();
            let is_statement = before.ends_with([';', '{', '}']) && at.end > self.scope.start;
            (at.end == self.scope.start || is_statement) && GIVEN.is_match(&text[at.end..])
        };
        let at = self.listing.visible_mentions(self.name).into_iter().find(defines)?;
        let given = GIVEN.captures(&text[at.end..])?.get(1)?;
        let length = top_level_comma(given.as_str()).unwrap_or(given.len());
        let end = at.end + given.start() + length;
        let since = text.get(end..stop.start)?;
        let is_in_loop = has_loop(&text[end..stop.end]);
        let since = if is_in_loop { text.get(end..self.scope.end)? } else { since };
        let definition = Definition { expression: given.as_str()[..length].trim(), since };
        // A `case` can be entered from the top, with no run through the assignment before it.
        let may_be_skipped = at.end != self.scope.start && since.contains("case ");
        let is_kept = definition.keeps(self.name, is_in_register)
            && !may_be_skipped
            && self.alias().is_none()
            && mentions(definition.expression, self.name).is_empty();
        (is_kept && definition.has_no_effect()).then_some(definition)
    }
}

impl Definition<'_> {
    /// Whether `name` still has the value that it had. A variable that is not in a register may be
    /// changed through its address.
    pub fn keeps(&self, name: &str, is_in_register: bool) -> bool {
        let name_pattern = regex::escape(name);
        let lent = format!(r"[^&]&\s*{name_pattern}\b|\w\(([^;]*,)?\s*{name_pattern}\s*[,)]");
        !assigns(self.since, name) && (is_in_register || !regex(&lent).is_match(self.since))
    }

    /// Whether the expression changes nothing, and reads no memory that may have changed since.
    fn has_no_effect(&self) -> bool {
        static STORES: LazyLock<Regex> =
            LazyLock::new(|| regex(&format!(r"(\]|(->|\.|\*\s*)\w+){ASSIGNS}")));
        static EFFECT: LazyLock<Regex> = LazyLock::new(|| regex(r"[^=!<>]=[^=]|<<=|>>=|\+\+|--"));
        static READS_MEMORY: LazyLock<Regex> =
            LazyLock::new(|| regex(r"\[|->|(^|[-+*/%&|^(<>=!?:])\s*\*"));
        let may_have_stored = STORES.is_match(self.since) || has_call(self.since);
        !(EFFECT.is_match(self.expression)
            || has_call(self.expression)
            || READS_MEMORY.is_match(self.expression) && may_have_stored)
    }
}

fn mentions(code: &str, name: &str) -> Vec<Range<usize>> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let is_variable = |at: &Range<usize>| {
        let before = &code[..at.start];
        !before.ends_with(is_word)
            && !code[at.end..].starts_with(is_word)
            && ![".", "->", "::"].iter().any(|it| before.trim_end().ends_with(it))
    };
    code.match_indices(name).map(|(at, _)| at..at + name.len()).filter(is_variable).collect()
}

fn assigns(code: &str, name: &str) -> bool {
    static AFTER: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r"^(\.\w+)*{ASSIGNS}")));
    mentions(code, name).into_iter().any(|at| {
        let before = code[..at.start].trim_end();
        AFTER.is_match(&code[at.end..]) || before.ends_with("++") || before.ends_with("--")
    })
}

fn has_loop(code: &str) -> bool {
    ["for", "while", "do", "goto"].iter().any(|word| !mentions(code, word).is_empty())
}

fn has_call(code: &str) -> bool {
    static CALL: LazyLock<Regex> = LazyLock::new(|| regex(r"(\w+)(<[\w\s:,*]*>)?\s*\("));
    let is_keyword =
        |word: &str| "if for while switch return sizeof static_cast".split(' ').contains(&word);
    CALL.captures_iter(code).any(|found| !is_keyword(&found[1]))
}

/// How far `code` goes until the bracket that was open at its start is closed.
fn length_to(code: &str, open: char, close: char) -> Option<usize> {
    let mut depth = 0;
    code.find(|c| {
        depth += i32::from(c == open) - i32::from(c == close);
        depth < 0
    })
}

fn block_length(code: &str) -> Option<usize> {
    length_to(code, '{', '}')
}

/// The last round bracket that `code` leaves open.
fn open_bracket(code: &str) -> Option<usize> {
    let mut depth = 0;
    code.rfind(|c| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth < 0
    })
}

fn top_level_comma(code: &str) -> Option<usize> {
    let mut depth = 0;
    code.find(|c| {
        depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
        depth == 0 && c == ','
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    /// The stop is on the line that begins with `>`. A `|` ends a line.
    fn listing(body: &str) -> Listing {
        let source = format!("__global__ void k(int *data, bool wanted) {{|int i = 3;|{body}|}}");
        let lines = source.split('|').zip(1..).collect_vec();
        let stop = lines.iter().find(|(text, _)| text.starts_with('>')).unwrap().1;
        let listed = lines.iter().map(|(text, n)| format!("{n}\t{}", text.trim_start_matches('>')));
        Listing::new(&listed.format("\n").to_string(), stop).unwrap()
    }

    #[rstest]
    #[case("const bool v = i > 2;|>use(v);", "v", Some("const bool"))]
    #[case("double a = f(1, 2), *v = &a;|>use(v);", "v", Some("double *"))]
    #[case("unsigned char v[4];|>use(v);", "v", Some("unsigned char []"))]
    #[case("for (short v = 0; v < 2; ++v) {|>use(v);|}", "v", Some("short"))]
    #[case(">use(wanted);", "wanted", Some("bool"))]
    #[case::the_inner_one("int v = 1;|{ bool v = i;|>use(v);|}", "v", Some("bool"))]
    #[case::a_closed_block("{ bool v = i; }|>use(v);", "v", None)]
    #[case::a_product("use(i * v);|if (i * v) {|>use(v);|}", "v", None)]
    #[case::a_comment("// bool v = true;|>use(v);", "v", None)]
    #[case::a_return("if (i) {|return v;|>}", "v", None)]
    fn a_declaration_is_found_only_in_scope(
        #[case] body: &str,
        #[case] name: &str,
        #[case] type_name: Option<&str>,
    ) {
        assert_eq!(listing(body).local(name).map(|it| it.type_name).as_deref(), type_name);
    }

    #[rstest]
    #[case("bool v = i % 2 == 1, w = f(i, 2);|>use(v);", Some("i % 2 == 1"))]
    #[case("bool v = i > 2;|>v = !v;", Some("i > 2"))]
    #[case("bool v = i > 2;|v = i > 7;|>use(v);", Some("i > 7"))]
    #[case("bool v = data[i] > 0;|>use(v);", Some("data[i] > 0"))]
    #[case::memory_has_changed("bool v = data[i] > 0;|data[i] = 0;|>use(v);", None)]
    #[case::perhaps_assigned("bool v = i > 2;|if (wanted) v = false;|>use(v);", None)]
    #[case::in_a_closed_block("bool v = i > 2;|if (wanted) { v = false; }|>use(v);", None)]
    #[case::from_itself("bool v = i > 2;|v = !v;|>use(v);", None)]
    #[case::later_in_a_loop("bool v = i > 2;|while (i) {|>use(i);|v = false;|}", None)]
    #[case::lent("bool v = i > 2;|flip(v);|>use(v);", None)]
    #[case::a_call("bool v = next(data);|>use(v);", None)]
    #[case::an_effect("bool v = i++ > 2;|>use(v);", None)]
    fn a_definition_counts_only_if_nothing_may_have_changed_since(
        #[case] body: &str,
        #[case] expression: Option<&str>,
    ) {
        let listing = listing(body);
        let definition = listing.local("v").unwrap().definition(false);
        assert_eq!(definition.map(|it| it.expression), expression);
    }

    #[rstest]
    #[case("int v = 1;|>use(v);", false, false)]
    #[case("int v = 1;|use(v);|>use(s.v);", false, true)]
    #[case("int v = 1;|for (;;) {|v += 2;|>use(i);|}", true, false)]
    fn a_variable_may_be_reassigned_or_dead(
        #[case] body: &str,
        #[case] is_reassigned: bool,
        #[case] is_dead: bool,
    ) {
        let listing = listing(body);
        let local = listing.local("v").unwrap();
        assert_eq!((local.is_reassigned(), local.is_dead()), (is_reassigned, is_dead));
    }

    #[rstest]
    #[case("switch (i) {|case 0: v = 1; break;|default:|>use(v);|}", Some(3))]
    #[case("if (i) {|if (wanted) v = 1;|} else {|>use(v);|}", Some(3))]
    #[case("if (i) v = 1;|>else use(v);", None)]
    #[case::assigned_in_this_arm("if (i) {|} else {|v = 2;|>use(v);|}", None)]
    #[case::after_the_branch("switch (i) {|case 0: v = 1;|}|>use(v);", None)]
    fn a_later_arm_knows_its_branch(#[case] body: &str, #[case] line: Option<u32>) {
        assert_eq!(listing(body).branch_before("v"), line);
    }

    #[rstest]
    #[case("int v = 1;|int *const p = &v;|>use(p);", Some("*p"))]
    #[case("int v = 1;|int &r = v;|>use(r);", Some("r + 0"))]
    #[case("int v = 1;|int *p = &v;|p = data;|>use(p);", None)]
    fn an_alias_leads_to_the_variable(#[case] body: &str, #[case] alias: Option<&str>) {
        assert_eq!(listing(body).local("v").unwrap().alias().as_deref(), alias);
    }
}
