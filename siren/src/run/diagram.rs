//! A problem's wiring in the languages of Mermaid and Graphviz.
//!
//! Names hold only letters, digits and a little punctuation, never a quote, so they go in as they are.

use super::Problem;
use super::check::Mode;

struct Edge {
    from: usize,
    to: usize,
    label: String,
    dashed: bool,
}

impl Problem {
    fn edges(&self) -> Vec<Edge> {
        let mut edges = Vec::new();
        for connection in &self.plan.connections {
            let note =
                if connection.mode == Mode::InOrder { String::new() } else { format!(" ({})", connection.mode.name()) };
            let pairwise = !connection.converts && connection.mode != Mode::Implicit;
            for (i, input) in connection.inputs.iter().enumerate() {
                for (_, output) in connection.outputs.iter().enumerate().filter(|&(o, _)| o == i || !pairwise) {
                    let [from, to] = [input, output].map(|end| {
                        end.name.to_string()[end.name.component().len()..].trim_start_matches('.').to_owned()
                    });
                    let dashed = matches!(connection.mode, Mode::Implicit | Mode::Delayed);
                    edges.push(Edge {
                        from: input.component,
                        to: output.component,
                        label: format!("{from} → {to}{note}"),
                        dashed,
                    });
                }
            }
        }
        edges
    }

    /// The wiring as a Mermaid flowchart.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Tank { #[input(default = 0.0)] inflow: f64, #[state(init = 1.0)] level: f64 }
    /// # impl Model for Tank { fn step(&mut self, _: &mut Context) -> Result { self.level += self.inflow; Ok(()) } }
    /// # let mut builder = Problem::builder();
    /// # builder.component("upper", Tank::default());
    /// # builder.component("lower", Tank::default());
    /// builder.connect(["upper.level"], ["lower.inflow"]);
    /// assert!(builder.build()?.to_mermaid().contains(r#"c0 -->|"level → inflow"| c1"#));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn to_mermaid(&self) -> String {
        let nodes = self.plan.names().enumerate().map(|(i, name)| format!("    c{i}[\"{name}\"]\n"));
        let edges = self.edges().into_iter().map(|Edge { from, to, label, dashed }| {
            // `#` starts an entity in Mermaid.
            format!("    c{from} {}|\"{}\"| c{to}\n", if dashed { "-.->" } else { "-->" }, label.replace('#', "#35;"))
        });
        format!("flowchart LR\n{}", nodes.chain(edges).collect::<String>())
    }

    /// The wiring in Graphviz's DOT.
    ///
    /// ```
    /// # use siren::prelude::*;
    /// # #[component] struct Tank { #[input(default = 0.0)] inflow: f64, #[state(init = 1.0)] level: f64 }
    /// # impl Model for Tank { fn step(&mut self, _: &mut Context) -> Result { self.level += self.inflow; Ok(()) } }
    /// # let mut builder = Problem::builder();
    /// # builder.component("upper", Tank::default());
    /// # builder.component("lower", Tank::default());
    /// builder.connect(["upper.level"], ["lower.inflow"]);
    /// assert!(builder.build()?.to_dot().contains(r#"c0 -> c1 [label="level → inflow"];"#));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn to_dot(&self) -> String {
        let nodes = self.plan.names().enumerate().map(|(i, name)| format!("    c{i} [label=\"{name}\"];\n"));
        let edges = self.edges().into_iter().map(|Edge { from, to, label, dashed }| {
            format!("    c{from} -> c{to} [label=\"{label}\"{}];\n", if dashed { ", style=dashed" } else { "" })
        });
        format!("digraph {{\n    rankdir=LR;\n    node [shape=box];\n{}}}\n", nodes.chain(edges).collect::<String>())
    }
}
