//! Splits a shell script into words and operators. Quotes, comments and here-documents are removed.

/// Longer operators come before those that they start with.
const OPERATORS: [&str; 15] =
    ["<<<", "<<-", "<<", ">>", ">&", "&&", "||", ";;", ";", "\n", "&", "|", "(", ")", ">"];

#[derive(Clone, Debug, Default)]
pub struct Token {
    /// A command substitution is replaced by `$`.
    pub text: String,
    pub is_operator: bool,
    pub is_quoted: bool,
    /// The script in each `$(...)`.
    pub substitutions: Vec<String>,
}

impl Token {
    /// The token as a keyword or an operator. A quoted word is neither.
    pub fn syntax(&self) -> &str {
        if self.is_quoted { "" } else { &self.text }
    }
}

pub fn tokens(script: &str) -> Vec<Token> {
    let script = script.replace("\r\n", "\n");
    let (mut rest, mut tokens) = (script.as_str(), Vec::new());
    let mut document_ends = Vec::new();
    loop {
        rest = rest.trim_start_matches([' ', '\t']);
        // The number in `2>` belongs to the operator.
        let unnumbered = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        rest = if unnumbered.starts_with('>') { unnumbered } else { rest };
        if rest.is_empty() {
            return tokens;
        } else if let Some(next_line) = rest.strip_prefix("\\\n") {
            rest = next_line;
        } else if rest.starts_with('#') {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        } else if let Some(operator) = OPERATORS.into_iter().find(|it| rest.starts_with(it)) {
            rest = &rest[operator.len()..];
            if matches!(operator, "<<" | "<<-") {
                rest = rest.trim_start_matches([' ', '\t']);
                document_ends.push(word(&mut rest).text);
                continue;
            }
            if operator == "\n" {
                document_ends.drain(..).for_each(|end| skip_document(&mut rest, &end));
            }
            tokens.push(Token { text: operator.into(), is_operator: true, ..Token::default() });
        } else {
            tokens.push(word(&mut rest));
        }
    }
}

fn skip_document(rest: &mut &str, end: &str) {
    while !rest.is_empty() {
        let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
        *rest = after;
        if line.trim() == end {
            return;
        }
    }
}

fn word(rest: &mut &str) -> Token {
    let (mut word, mut quote) = (Token::default(), None);
    while let Some(c) = rest.chars().next() {
        if quote.is_none() && (" \t\n;&|()>".contains(c) || rest.starts_with("<<")) {
            break;
        }
        *rest = &rest[c.len_utf8()..];
        match c {
            _ if quote == Some(c) => quote = None,
            _ if quote == Some('\'') => word.text.push(c),
            '"' | '\'' if quote.is_none() => (quote, word.is_quoted) = (Some(c), true),
            '\\' => {
                let mut chars = rest.chars();
                word.text.extend(chars.next().filter(|escaped| *escaped != '\n'));
                *rest = chars.as_str();
            }
            '`' | '$' if c == '`' || rest.starts_with('(') => {
                let mut level = 0;
                let is_end = |next: char| {
                    level += i32::from(next == '(') - i32::from(next == ')');
                    if c == '`' { next == '`' } else { level == 0 }
                };
                let (script, after) = rest.split_once(is_end).unwrap_or((rest, ""));
                word.substitutions.push(script[usize::from(c == '$')..].to_owned());
                word.text.push('$');
                *rest = after;
            }
            _ => word.text.push(c),
        }
    }
    word
}
