//! Reads the file that a macro is called from, since a macro is not shown the code around it.

use proc_macro2::{Span, TokenStream};

/// The text of the Rust file that holds `span`, with the line and column of the span, counted from 1.
pub fn file_of(span: Span) -> Option<(String, usize, usize)> {
    let span = proc_macro::is_available().then(|| span.unwrap())?;
    let path = span.local_file().filter(|path| path.extension().is_some_and(|ending| ending == "rs"))?;
    Some((std::fs::read_to_string(path).ok()?, span.line(), span.column()))
}

/// The trait of the `impl` in which the macro `name` is being called, if the file shows it beyond doubt.
pub fn enclosing_trait(name: &str) -> Option<String> {
    let (text, line, column) = file_of(Span::call_site())?;
    let mut lines = text.lines();
    let mut before: String = lines.by_ref().take(line.checked_sub(1)?).flat_map(|line| [line, "\n"]).collect();
    let own = lines.next()?;
    let (start, call) = own.split_at(own.char_indices().nth(column.checked_sub(1)?)?.0);
    before += start;
    // In a doctest the call is inside a comment.
    (call.contains(name) && !start.contains("//")).then(|| open_trait(&before))?
}

/// The trait of the `impl` that is still open at the end of `text`.
fn open_trait(text: &str) -> Option<String> {
    let closed = |(start, _)| format!("{} }}", &text[start..]).parse::<TokenStream>().ok();
    let item: syn::ItemImpl = text.rmatch_indices("impl").filter_map(closed).find_map(|item| syn::parse2(item).ok())?;
    Some(item.trait_?.0.segments.last()?.ident.to_string())
}

#[cfg(test)]
mod tests {
    use super::open_trait;

    #[test]
    fn the_open_impl_is_found() {
        assert_eq!(open_trait("impl Jump for A {} impl siren::Ode for B { fn f(x: impl T) {} ").unwrap(), "Ode");
        assert_eq!(open_trait("mod m { impl Ode for B {} impl Jump for A { // simple\n").unwrap(), "Jump");
        assert_eq!(open_trait("impl Ode for B {} macro_rules! m { () => { "), None);
    }
}
