//! Finds defects by the words that people see, or would use for what they see.

use itertools::{Itertools, chain};

use super::{Defect, Seen, Severity};

/// The defects whose symptom is `words`, or else those that have the phrase, or else all its words.
pub fn by_words<'a>(defects: &'a [Defect], words: &str) -> Vec<&'a Defect> {
    let phrase = normalized(words);
    if phrase.trim().is_empty() {
        return Vec::new();
    }
    let texts = defects.iter().map(|defect| (defect, normalized(&text_of(defect)))).collect_vec();
    let those = |fits: &dyn Fn(&Defect, &str) -> bool| {
        let found = texts.iter().filter(|(defect, text)| fits(defect, text));
        Some(found.map(|(defect, _)| *defect).collect_vec()).filter(|found| !found.is_empty())
    };
    those(&|defect, text| text.contains(&phrase) || is_answer(defect, words.trim()))
        .or_else(|| {
            those(&|_, text| phrase.split_whitespace().all(|it| text.contains(&format!(" {it}"))))
        })
        .unwrap_or_default()
}

/// Whether `words` are a whole answer that was pasted, with its own address or name.
fn is_answer(defect: &Defect, words: &str) -> bool {
    // Any word has the form of some value, so only an error or a bare value is looked up so.
    let is_telling = |seen: &&Seen| !matches!(seen, Seen::AnotherValue);
    let mut messages = defect.triggers.iter().filter_map(|trigger| trigger.says.as_ref());
    messages.any(|message| message.is_match(words))
        || answers(defect).filter(is_telling).any(|seen| seen.fits(words))
}

fn answers(defect: &Defect) -> impl Iterator<Item = &Seen> {
    let in_any_program = defect.triggers.iter().flat_map(|trigger| &trigger.seen);
    defect.shown_by.iter().map(|symptom| &symptom.seen).chain(in_any_program)
}

fn text_of(defect: &Defect) -> String {
    let answers = answers(defect).map(|seen| match seen {
        Seen::BadAddress => "Cannot access memory at address".to_owned(),
        _ => seen.to_string(),
    });
    let messages = defect.triggers.iter().filter_map(|it| Some(it.says.as_ref()?.to_string()));
    let outcomes = defect.shown_by.iter().map(|symptom| symptom.outcome.to_string());
    let causes = defect.shown_by.iter().map(|symptom| symptom.cause.to_string());
    let causes = causes.filter(|_| defect.severity != Severity::Cosmetic);
    let harm = if defect.severity == Severity::Wrong { defect.severity.harm() } else { "" };
    let own = [defect.id.clone(), defect.summary.clone(), harm.to_owned()];
    chain!(own, answers, messages, outcomes, causes).join(" ")
}

/// Lower case, with cuda-gdb's spelling and a space before each word, so that `bool` finds
/// `bools` and `cast` does not find `broadcast`.
fn normalized(text: &str) -> String {
    let text = text.to_lowercase().replace("optimis", "optimiz").replace("coredump", "core dump");
    let text = text.replace("gpu core ", "core dump ").replace("gpu core,", "core dump");
    let words = text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
    let singular =
        |word: &'_ str| word.strip_suffix('s').filter(|it| it.len() > 3).unwrap_or(word).to_owned();
    words.map(|word| format!(" {}", singular(word))).collect()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::defects::all;

    #[rstest]
    #[case("optimized out", "inner-block-byte-lost", "step-moves-focus")]
    #[case("<Optimised Out>", "bool-has-no-location", "step-moves-focus")]
    #[case("Cannot access memory", "bit-field-assignment-fails", "bool-has-no-location")]
    #[case("Cannot access memory at address 0xfffdc0", "core-cast-reads-fail", "step-moves-focus")]
    #[case("wrong value", "wide-caller-values-wrong", "scoped-enums-mangled")]
    #[case("wrong values", "generic-reads-fail", "references-unreadable")]
    #[case("No symbol \"done\" in current context.", "bool-has-no-location", "raw-write-lost")]
    #[case("core dump crash", "core-info-threads-crashes", "core-cast-reads-fail")]
    #[case("breakpoint fork", "fork-loses-breakpoints", "early-condition-dropped")]
    fn words_find_their_defects(#[case] words: &str, #[case] found: &str, #[case] other: &str) {
        let ids = by_words(all(), words).into_iter().map(|it| it.id.as_str()).collect_vec();
        assert!(ids.contains(&found) && !ids.contains(&other), "{ids:?}");
    }

    #[rstest]
    fn other_words_find_nothing(#[values("", " ?! ", "banana", "raw-write-lots")] words: &str) {
        assert!(by_words(all(), words).is_empty());
    }
}
