//! The functions that a shader calls: those of `library.wgsl`, and those that reach into its arrays.

use std::fmt::Write;

use super::trace::{Access, Binding};

/// The paragraphs of `library.wgsl` that `body` needs. Each has one function, and calls only those below it.
pub(super) fn functions(body: &str) -> String {
    let mut needed = String::new();
    for paragraph in include_str!("library.wgsl").split("\n\n") {
        let name = paragraph.split_once("fn ").and_then(|(_, rest)| rest.split_inclusive('(').next());
        if name.is_some_and(|name| body.contains(name) || needed.contains(name)) {
            let _ = writeln!(needed, "\n{}", paragraph.trim_end());
        }
    }
    needed
}

/// Declares the pieces of an array from binding `place` on, with the accessor functions that `body` calls.
pub(super) fn accessors(binding: &Binding, number: usize, place: usize, body: &str) -> String {
    let (&Binding { access, pieces, shift, .. }, mut text) = (binding, "\n".to_owned());
    let name = format!("{}{number}", binding.name);
    let (mode, word, read) = match access {
        Access::Read => ("read", "u32", "return @;"),
        Access::Write => ("read_write", "u32", "return @;"),
        Access::Fours => ("read_write", "vec4<u32>", "return @;"),
        Access::Atomic => ("read_write", "atomic<u32>", "return atomicLoad(&@);"),
    };
    let (item, shift) = if access == Access::Fours { (word, shift.saturating_sub(2)) } else { ("u32", shift) };
    let (getter, setter) = (format!(") -> {item}"), format!(", word: {item})"));
    for piece in 0..pieces {
        let _ = writeln!(
            text,
            "@group(0) @binding({}) var<storage, {mode}> {name}_piece{piece}: array<{word}>;",
            place + piece
        );
    }
    for (suffix, rest, statement) in [
        ("", &*getter, read),
        ("_set", &setter, if access == Access::Atomic { "atomicStore(&@, word);" } else { "@ = word;" }),
        ("_add", ", word: u32) -> u32", "return atomicAdd(&@, word);"),
        ("_raise", ", word: u32)", "atomicMax(&@, word);"),
        ("_take", ") -> u32", "return atomicExchange(&@, 0u);"),
        ("_replace", ", old: u32, word: u32) -> bool", "return atomicCompareExchangeWeak(&@, old, word).exchanged;"),
    ] {
        if !body.contains(&format!("{name}{suffix}(")) {
            continue;
        }
        let _ = write!(text, "fn {name}{suffix}(at: u32{rest} {{");
        if pieces == 1 {
            let _ = writeln!(text, " {} }}", statement.replace('@', &format!("{name}_piece0[at]")));
            continue;
        }
        let _ = writeln!(text, "\n    switch at >> {shift}u {{");
        for piece in 0..pieces {
            let case = if piece + 1 < pieces { format!("case {piece}u") } else { "default".to_owned() };
            let word = format!("{name}_piece{piece}[at & {}u]", (1_u64 << shift) - 1);
            let _ = writeln!(text, "        {case}: {{ {} }}", statement.replace('@', &word));
        }
        text += "    }\n}\n";
    }
    text
}
