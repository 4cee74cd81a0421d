//! Which construct of C++ declares a name. nvcc leaves several of them out of the debug information,
//! so only the source can tell. Only the plain forms are known.

use warpcheck_core::model::Fact;

use super::{Listing, block_length, regex};

/// The facts that the source before the stop shows of the variable `name`, which `expression` reads.
pub fn facts(listing: &Listing, expression: &str, name: &str) -> [(Fact, bool); 6] {
    let code = &listing.text[..listing.stop.start];
    let local = listing.local(name);
    let member = expression.rsplit(['.', '>', ':']).next().unwrap_or_default().trim();
    let unqualified = name.rsplit(':').next().unwrap_or(name);
    let (name, member) = (regex::escape(unqualified), regex::escape(member));
    let ends =
        |pattern: &str| regex(pattern).find_iter(code).map(|it| it.end()).collect::<Vec<_>>();
    // The stop is in the block in which such a match ends.
    let encloses =
        |pattern: &str| ends(pattern).iter().any(|at| block_length(&code[*at..]).is_none());
    let declares = |pattern: &str| local.is_none() && encloses(pattern);
    let returns = regex(&format!(r"\breturn\s+{name}\s*;"));
    let body = r"[^;{}]*\{";
    // A namespace is a block too, so its variables pass for locals within it.
    let is_local = local.as_ref().is_some_and(|it| !it.type_name.starts_with("__"));
    let in_namespace = |at: &usize| {
        let block = &code[*at..][..block_length(&code[*at..]).unwrap_or(code.len() - at)];
        let variable = format!(r"__(device|constant)__[^;(){{}}]*\b{name}\s*[=;,\[]");
        regex(&variable).is_match(block)
    };
    [
        (Fact::StructuredBinding, encloses(&format!(r"\bauto[\s&]*\[[^\]]*\b{name}\b[^\]]*\]"))),
        (Fact::PackMember, encloses(&format!(r"\.\.\.\s*{name}\s*\){body}"))),
        (Fact::TemplateParameter, declares(&format!(r"\btemplate\s*<[^>]*\b{name}\s*[,=>]{body}"))),
        (Fact::InNamespace, !is_local && ends(r"\bnamespace[\s\w:]*\{").iter().any(in_namespace)),
        (
            Fact::StaticMember,
            !ends(&format!(r"\bstatic\s+const[^;(={{]*\b{member}\s*=")).is_empty(),
        ),
        (
            Fact::Returned,
            local.as_ref().is_some_and(|it| returns.is_match(&listing.text[it.scope.clone()])),
        ),
    ]
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use rstest::rstest;
    use warpcheck_core::model::Fact::*;

    use super::*;

    /// A `|` ends a line, and the stop is on the last but one.
    #[rstest]
    #[case("void f() {|auto &[u, v] = pair;|use(v);|}", "v", Some(StructuredBinding))]
    #[case::a_closed_block("void f() {|{ auto [u, v] = pair; }|use(v);|}", "v", None)]
    #[case("template <class... T>|int f(int u, T... v) {|use(v...);|}", "v", Some(PackMember))]
    #[case::of_another_function("int f(T... v) {}|int g() {|use(v);|}", "v", None)]
    #[case(
        "template <int v, class T>|struct S { int f() {|use(v);|}}",
        "v",
        Some(TemplateParameter)
    )]
    #[case::of_another_template("template <int v> int f() {}|int g() {|use(v);|}", "v", None)]
    #[case("namespace n { __device__ int u = 1, v; }|int g() {|use(v);|}", "v", Some(InNamespace))]
    #[case::within_it(
        "namespace n {|__device__ int v;|int g() {|use(v);|}}",
        "v",
        Some(InNamespace)
    )]
    #[case::qualified(
        "namespace n { __constant__ int v; }|int g() {|use(v);|}",
        "n::v",
        Some(InNamespace)
    )]
    #[case::hidden("namespace n { __device__ int v; }|int g(int v) {|use(v);|}", "v", None)]
    #[case::after_it("namespace n {}|__device__ int v;|int g() {|use(v);|}", "v", None)]
    #[case(
        "struct S { static constexpr int size = 3; };|int g(S v) {|use(v);|}",
        "v.size",
        Some(StaticMember)
    )]
    #[case("S f() {|S v(1);|use(v);|return v; }", "v", Some(Returned))]
    #[case::only_a_part("int f() {|S v(1);|use(v);|return v.first; }", "v", None)]
    fn the_source_tells_the_construct(
        #[case] source: &str,
        #[case] expression: &str,
        #[case] fact: Option<Fact>,
    ) {
        let lines =
            source.split('|').zip(1..).map(|(text, n)| format!("{n}\t{text}")).collect_vec();
        let listing = Listing::new(&lines.join("\n"), lines.len() as u32 - 1).unwrap();
        let held = facts(&listing, expression, expression.split('.').next().unwrap())
            .into_iter()
            .filter(|(_, holds)| *holds);
        assert_eq!(held.map(|(fact, _)| fact).collect_vec(), Vec::from_iter(fact));
    }
}
