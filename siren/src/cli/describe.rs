//! `list` and `describe`.

use serde_json::json;

use super::LeftOut;
use crate::base::error::{Error, Result};
use crate::base::text::aligned;
use crate::component::{Action, Kind};
use crate::compute::placing::Backend;
use crate::data::files::to_json;
use crate::data::value::{Role, Type, Value, Variable};
use crate::run::check::Place;
use crate::run::{Length, Located, Problem, Run, SaveAt};

pub(super) fn list(models: &[(String, Problem)], left_out: &[LeftOut], as_json: bool) -> String {
    let summary = |problem: &Problem| problem.description().lines().next().unwrap_or("").to_owned();
    if as_json {
        let built = models.iter().map(|(name, problem)| json!({ "name": name, "description": summary(problem) }));
        let others =
            left_out.iter().map(|it| json!({ "name": it.name, "description": it.description, "needs": it.feature }));
        return built.chain(others).collect::<serde_json::Value>().to_string();
    }
    let built = models.iter().map(|(name, problem)| [name.clone(), summary(problem)]);
    let others =
        left_out.iter().map(|it| [it.name.clone(), format!("{} Needs `--features {}`.", it.description, it.feature)]);
    aligned("", &built.chain(others).collect::<Vec<_>>()).join("\n")
}

pub(super) fn wgsl(problem: &Problem) -> Result<String> {
    let mut run = Run::steps(1).backend(Backend::Gpu).save_at(SaveAt::Never).init(problem)?;
    while run.step()? {}
    let passes = run.gpu().map(|report| report.passes).unwrap_or_default();
    let shaders: Vec<_> = passes.iter().filter_map(|pass| pass.wgsl()).collect();
    if shaders.is_empty() {
        Err(Error::usage("its first step runs nothing on the GPU"))
    } else {
        Ok(shaders.join("\n"))
    }
}

fn role(found: &Located) -> &'static str {
    match found.place {
        Place::Lane(..) => "lane",
        _ if found.declaration.is_special() => "special",
        _ => found.declaration.role.name(),
    }
}

/// The value that a variable has unless it is set. An `f32` reads as it was written.
fn default(problem: &Problem, found: &Located) -> Option<Value> {
    let has_default = !matches!(found.declaration.role, Role::Output | Role::Input | Role::Agents);
    let Place::Variable(index) = found.place else { return None };
    let value = (has_default && !found.declaration.is_special()).then(|| problem.default_of(found, index))??;
    let narrow = std::iter::successors(Some(&found.declaration.ty), |ty| ty.item()).any(|ty| *ty == Type::Float("f32"));
    Some(value.map_floats(&mut |x| if narrow { (x as f32).to_string().parse().unwrap_or(x) } else { x }))
}

pub(crate) fn text(name: &str, problem: &Problem) -> String {
    let length = match problem.length {
        Length::Steps(count) => format!("{count} steps"),
        Length::Until(end) => format!("until t = {end}"),
    };
    let mut lines = vec![format!("{name} (runs {length} by default)"), String::new(), problem.description()];
    let variables = problem.plan.variables();
    for (i, entry) in problem.plan.entries.iter().enumerate() {
        let mut heading = format!("\n{}: {}", entry.name, entry.kind.name());
        if entry.kind != Kind::Function {
            let timing = problem.timings[i];
            heading += &format!(", timestep {}, timescale {}", problem.timestep(i), timing.timescale);
            heading.extend((timing.substeps > 1).then(|| format!(", {} substeps", timing.substeps)));
        }
        let row = |found: &Located| {
            let variable = found.declaration;
            let choices = variable.ty.choices();
            let allowed = if choices.is_empty() { variable.range.to_owned() } else { choices.join(", ") };
            [
                found.name.variable().to_owned(),
                role(found).to_owned(),
                if variable.role == Role::Agents { String::new() } else { variable.ty.to_string() },
                default(problem, found).map(|value| format!("= {value}")).unwrap_or_default(),
                variable.unit.to_owned(),
                if allowed.is_empty() { allowed } else { format!("in {allowed}") },
                variable.doc.lines().next().unwrap_or("").to_owned(),
            ]
        };
        let (special, plain): (Vec<_>, Vec<_>) =
            variables.iter().filter(|found| found.component == i).partition(|found| role(found) == "special");
        lines.push(heading);
        let action = |action: &Action| {
            [action.name, "action", "", "", "", "", action.doc.lines().next().unwrap_or("")].map(str::to_owned)
        };
        let records = |table: &Variable| {
            [table.name, "records", "", "", "", "", table.doc.lines().next().unwrap_or("")].map(str::to_owned)
        };
        let others = entry.records.0.iter().map(records).chain(entry.actions.iter().map(action));
        lines.extend(aligned("  ", &plain.into_iter().map(row).chain(others).collect::<Vec<_>>()));
        lines.push(format!(
            "  also {}",
            special.iter().map(|found| found.name.variable()).collect::<Vec<_>>().join(", ")
        ));
    }
    if !problem.plan.connections.is_empty() {
        lines.push("\nconnectors".to_owned());
        lines.extend(problem.connectors().iter().map(|connector| format!("  {connector}")));
    }
    lines.join("\n")
}

pub(crate) fn json(name: &str, problem: &Problem) -> serde_json::Value {
    let variables = problem.plan.variables();
    let given = |text: &'static str| Some(text).filter(|text| !text.is_empty());
    let variable = |found: &Located| {
        let variable = found.declaration;
        json!({
            "name": found.name.variable(),
            "role": if variable.role == Role::LiveParam { Role::Param.name() } else { role(found) },
            "live": variable.role == Role::LiveParam,
            "type": variable.ty.to_string(),
            "default": default(problem, found).as_ref().map(to_json),
            "range": given(variable.range),
            "choices": Some(variable.ty.choices()).filter(|names| !names.is_empty()),
            "unit": given(variable.unit),
            "description": variable.doc,
        })
    };
    let components = problem.plan.entries.iter().enumerate().map(|(i, entry)| {
        json!({
            "name": entry.name,
            "kind": entry.kind.name(),
            "description": entry.description,
            "timestep": (entry.kind != Kind::Function).then(|| problem.timestep(i)),
            "timescale": problem.timings[i].timescale,
            "substeps": problem.timings[i].substeps,
            "variables": variables.iter().filter(|found| found.component == i).map(variable).collect::<Vec<_>>(),
            "records": entry.records.0.iter().map(|table| json!({ "name": table.name, "description": table.doc })).collect::<Vec<_>>(),
            "actions": entry.actions.iter().map(|action| json!({ "name": action.name, "description": action.doc })).collect::<Vec<_>>(),
        })
    });
    let names = |ends: &[Located]| ends.iter().map(|end| end.name.to_string()).collect::<Vec<_>>();
    let connectors = problem.plan.connections.iter().map(|connection| {
        json!({ "inputs": names(&connection.inputs), "outputs": names(&connection.outputs), "mode": connection.mode.name(), "via": connection.converts })
    });
    let length = match problem.length {
        Length::Steps(count) => json!({ "steps": count }),
        Length::Until(end) => json!({ "until": end }),
    };
    json!({
        "model": name,
        "description": problem.description(),
        "length": length,
        "components": components.collect::<Vec<_>>(),
        "connectors": connectors.collect::<Vec<_>>(),
    })
}
