//! The grant that a careful person would choose for an effect.

use std::path::Path;

use crate::call::Call;
use crate::effect::{Access, Effect, Kind, Run};
use crate::judge::{Case, is_sensitive};
use crate::mask::mask_secrets;
use crate::place::{Place, Target, resolve};
use crate::rules::Rule;

const PROJECT_MARKS: &[&str] = &[".git", "Cargo.toml", "package.json", "go.mod", "pyproject.toml", "pom.xml"];

/// `None` if no rule is narrow enough.
pub(crate) fn suggest(effect: &Effect<'_>, all: &[Effect<'_>], case: &Case<'_>) -> Option<String> {
    let place = case.judge.place;
    if matches!(case.call, Call::Unsandboxed { .. }) {
        return Some(Rule::exact_text("Unsandboxed", &case.call.identity()));
    }
    let exact = || case.exact_rule.get_or_init(|| Some(Rule::exact_text("Bash", case.call.command()?.trim()))).clone();
    let its_run = effect.operand_of.and_then(|at| all.get(at));
    let as_its_run = || suggest(its_run?, all, case);
    match &effect.kind {
        Kind::Run(_) if its_run.is_some() => as_its_run(),
        Kind::Run(run) => for_run(run).or_else(exact),
        Kind::Variable(_) => as_its_run().or_else(exact),
        Kind::Path(Access::WorkIn, target, _) if !is_scratch(&target.real, place) => exact(),
        Kind::Path(access, target, _) => {
            let is_inside = place.contains(&target.real) && place.contains(&target.entry);
            let as_spelled = || (its_run.is_some() && target.written == target.real).then(exact)?;
            match (its_run.is_some(), is_sensitive(*access, target)) {
                (true, false) if is_inside => as_its_run(),
                // One command that touches a secret is no reason to open it to all others.
                (true, true) => as_spelled(),
                _ => for_path(*access, target, place).or_else(as_spelled),
            }
        }
        Kind::Fetch { .. } if its_run.is_some() => as_its_run(),
        Kind::Fetch { host } => (!host.contains('*')).then(|| format!("WebFetch(domain:{host})")),
        Kind::Tool(tool) => {
            let rule = Rule::grant(tool.name, String::new(), None).ok()?;
            (rule.is_for_one_tool() && rule.names(&effect.kind)).then(|| tool.name.to_owned())
        }
        Kind::Action(action) => {
            (!action.contains('*') && action.trim() == *action).then(|| format!("Action({action})"))
        }
        Kind::NotUnderstood { .. } | Kind::LiftSandbox => exact(),
    }
}

fn for_run(run: &Run) -> Option<String> {
    let width = run.grant_width.filter(|_| run.risks.is_empty())?;
    let is_plain = |word: &String| {
        !word.is_empty()
            && word.len() < 200
            && word.split_once('=').is_none_or(|(_, value)| value.len() <= 12)
            && word.chars().all(|c| c.is_alphanumeric() || "-_./:=@+,~%[".contains(c))
    };
    // With too few words for the usual width, as in a bare `make`, a wildcard would grant much more.
    let (words, more) = run.words.get(..width).map_or((&run.words[..], ""), |fixed| (fixed, " *"));
    let rule = format!("Bash({}{more})", words.join(" "));
    (words.iter().all(is_plain) && mask_secrets(&rule) == rule).then_some(rule)
}

fn for_path(access: Access, target: &Target, place: &Place) -> Option<String> {
    let changes = matches!(access, Access::Write | Access::WorkIn);
    let (tool, path) = (if changes { "Edit" } else { "Read" }, target.real.as_path());
    let is_narrow = |folder: &&Path| {
        let in_home = folder.strip_prefix(&place.home).ok().and_then(Path::to_str);
        let is_settings = in_home.is_some_and(|name| {
            name.starts_with('.')
                && (!name.contains('/') || name.starts_with(".local/") && name.matches('/').count() == 1)
        });
        let is_a_home = folder.parent().is_some_and(|parent| parent == "/home" || parent == "/Users");
        !place.home.starts_with(folder) && !is_settings && !is_a_home && folder.components().count() > 2
    };
    let is_folder = access == Access::WorkIn || path.is_dir();
    let nearest_folder = if is_folder { Some(path) } else { path.parent() };
    let (folder, below) =
        if changes && target.entry != target.real && !(place.contains(&target.entry) && place.contains(path)) {
            return None;
        } else if is_sensitive(access, target) {
            // A link with a secret's name: no rule for the file that it leads to would name a secret.
            is_sensitive(access, &Target::plain(path)).then_some((path, ""))?
        } else if place.contains(path) {
            return Some(format!("{tool}(**)"));
        } else if is_scratch(path, place) {
            nearest_folder.filter(is_narrow).map_or((nearest_folder?, "/*"), |folder| (folder, "/**"))
        } else if changes {
            (path, "")
        } else {
            let is_project = |folder: &&Path| PROJECT_MARKS.iter().any(|mark| folder.join(mark).exists());
            let project = path.ancestors().take_while(is_narrow).find(is_project);
            project.or(nearest_folder.filter(is_narrow)).map_or((path, ""), |folder| (folder, "/**"))
        };
    // A rule for a folder covers all that is under it.
    if below != "/**" && is_folder {
        return None;
    }
    let anchored = [(place.roots.first(), "/"), (Some(&place.home), "~/")]
        .into_iter()
        .find_map(|(base, anchor)| Some((anchor, folder.strip_prefix(base?).ok()?)));
    let (anchor, rest) = anchored.or_else(|| Some(("//", folder.strip_prefix("/").ok()?)))?;
    let rest =
        rest.to_str().filter(|rest| !rest.contains(|c: char| c == '\\' || c.is_control()) && rest.trim() == *rest)?;
    Some(format!("{tool}({anchor}{}{below})", globset::escape(rest)))
}

/// Under the temporary folder, and not in a home that happens to be there.
fn is_scratch(path: &Path, place: &Place) -> bool {
    let temp = [std::env::temp_dir(), "/tmp".into(), "/var/folders".into()].map(|folder| resolve(&folder));
    !path.starts_with(&place.home)
        && !place.home.starts_with(path)
        && temp.iter().any(|folder| path.starts_with(folder) && path != folder)
}
