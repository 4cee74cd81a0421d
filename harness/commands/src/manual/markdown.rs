//! A page of the docs as the body of a manual page.

use std::mem::take;

use clap_mangen::roff::{Inline, Roff, bold, roman};
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

/// The title is left out. A table is too wide for a terminal, so each row becomes an entry of a list.
pub fn to_roff(markdown: &str) -> Roff {
    let mut page = Writer::default();
    Parser::new_ext(markdown, Options::ENABLE_TABLES).for_each(|event| page.write(event));
    page.roff
}

#[derive(Default)]
struct Writer {
    roff: Roff,
    /// The text of the block that is being read.
    text: Vec<Inline>,
    /// The table's titles, and the cells of its present row.
    titles: Vec<Vec<Inline>>,
    cells: Vec<Vec<Inline>>,
    /// The other page of the docs that the present link leads to.
    linked_page: Option<String>,
}

impl Writer {
    fn write(&mut self, event: Event) {
        match event {
            Event::Text(text) => self.text.push(roman(&*text)),
            Event::Code(code) => self.text.push(bold(&*code)),
            Event::SoftBreak | Event::HardBreak => self.text.push(roman(" ")),
            Event::Start(Tag::Link { dest_url, .. }) => {
                let page = dest_url.split('#').next().filter(|page| page.ends_with(".md"));
                self.linked_page = page.map(str::to_owned);
            }
            Event::Start(Tag::Item) => _ = self.flush().control("IP", [r"\(bu", "2"]),
            Event::Start(Tag::Paragraph | Tag::CodeBlock(_)) => _ = self.flush().control("PP", []),
            Event::End(tag) => self.end(tag),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Link => {
                self.text.extend(self.linked_page.take().map(|it| roman(format!(" (docs/{it})"))));
            }
            TagEnd::Heading(HeadingLevel::H1) => self.text.clear(),
            TagEnd::Heading(level) => {
                let text = self.take_plain_text();
                match level {
                    HeadingLevel::H2 => {
                        self.roff.control("SH", []).text([roman(text.to_uppercase())])
                    }
                    _ => self.roff.control("SS", []).text([roman(text)]),
                };
            }
            TagEnd::CodeBlock => {
                let code = self.take_plain_text();
                self.roff.control("nf", []).text([roman(code.trim_end())]).control("fi", []);
            }
            TagEnd::Paragraph | TagEnd::Item => _ = self.flush(),
            TagEnd::TableCell => self.cells.push(take(&mut self.text)),
            TagEnd::TableHead => self.titles = take(&mut self.cells),
            TagEnd::TableRow => self.row(),
            _ => {}
        }
    }

    fn row(&mut self) {
        let mut cells = take(&mut self.cells).into_iter();
        self.roff.control("TP", []).text(cells.next().unwrap_or_default());
        let needs_titles = self.titles.len() > 2;
        for (title, cell) in self.titles[1..].iter().zip(cells).filter(|it| !it.1.is_empty()) {
            let lead =
                if needs_titles { [title.clone(), vec![roman(": ")]].concat() } else { vec![] };
            self.roff.text([lead, cell].concat()).control("br", []);
        }
    }

    fn flush(&mut self) -> &mut Roff {
        if !self.text.is_empty() {
            self.roff.text(take(&mut self.text));
        }
        &mut self.roff
    }

    fn take_plain_text(&mut self) -> String {
        let plain = |inline| match inline {
            Inline::Roman(text) | Inline::Bold(text) | Inline::Italic(text) => text,
            Inline::LineBreak => "\n".into(),
        };
        take(&mut self.text).into_iter().map(plain).collect()
    }
}
