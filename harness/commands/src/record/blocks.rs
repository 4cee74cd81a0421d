//! The commands of a gdb script that take the lines up to `end` as their body.

/// What a body holds.
#[derive(Clone, Copy, PartialEq)]
enum Body {
    Commands,
    /// Prose or another language, in which `if` and `while` open no block of gdb's.
    Text,
}

/// The blocks that are open at a line of a script.
#[derive(Default)]
pub struct Blocks(Vec<Body>);

impl Blocks {
    pub fn is_open(&self) -> bool {
        !self.0.is_empty()
    }

    /// Takes the next line, as its first word and the rest.
    pub fn read(&mut self, word: &str, rest: &str) {
        if word == "end" && rest.is_empty() {
            self.0.pop();
        } else if self.0.last() != Some(&Body::Text) {
            self.0.extend(body_of(&word.to_lowercase(), rest));
        }
    }
}

fn body_of(word: &str, rest: &str) -> Option<Body> {
    let abbreviates = |full: &str, least: usize| word.len() >= least && full.starts_with(word);
    let takes_commands = abbreviates("commands", 4)
        || abbreviates("define", 3)
        || abbreviates("actions", 2)
        || abbreviates("while-stepping", 3)
        || ["if", "ws", "stepping"].contains(&word);
    let is_language = abbreviates("python", 2)
        || abbreviates("guile", 2)
        || abbreviates("compile", 5)
        || abbreviates("expression", 4);
    // With code on its own line, a language opens no block.
    let takes_text = abbreviates("document", 3) || is_language && ["", "code"].contains(&rest);
    takes_commands.then_some(Body::Commands).or(takes_text.then_some(Body::Text))
}
