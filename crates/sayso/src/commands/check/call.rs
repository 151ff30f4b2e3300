//! The call that `sayso check` is asked about.

use anyhow::{Context, Result, anyhow, ensure};
use sayso_gate::Call;
use serde_json::{Map, Value};

use crate::doors::agents::{self, GLOSSARY};
use crate::doors::tools::{Folders, Use};

pub(super) fn call_of(tool: &str, words: &[String], folders: Folders<'_>) -> Result<Call> {
    let subject = match words {
        [] => String::new(),
        [only] => only.clone(),
        words => shlex::try_join(words.iter().map(String::as_str))?,
    };
    let usual_name = GLOSSARY.usual_name(tool);
    let is_other_name = usual_name != tool;
    let has_arguments = subject.is_empty() || serde_json::from_str::<Map<String, Value>>(&subject).is_ok();
    // A tool that is given a folder may list it or search it, and only its arguments tell.
    let is_given_folder = usual_name == "Read" && folders.with_home(&subject).is_dir();
    if is_other_name && (has_arguments || is_given_folder) {
        return from_arguments(tool, &subject, folders);
    }
    let needs_subject = matches!(usual_name, "Read" | "Edit" | "WebFetch");
    ensure!(!(needs_subject && subject.is_empty()), "give the path or the URL for {tool}, after `--`");
    match usual_name {
        "Bash" => Ok(Call::shell(subject)),
        "Read" => Ok(Call::Read { path: subject.into() }),
        "Edit" => Ok(Call::edit(subject)),
        "WebFetch" => Ok(Call::Fetch { url: subject }),
        _ => from_arguments(tool, &subject, folders),
    }
}

fn from_arguments(tool: &str, json: &str, folders: Folders<'_>) -> Result<Call> {
    let arguments = serde_json::from_str(if json.is_empty() { "{}" } else { json });
    let arguments =
        arguments.with_context(|| format!(r#"give the arguments of {tool} as JSON, such as '{{"path": "a"}}'"#))?;
    let ask = match agents::ALL.iter().find(|agent| agent.class_of(tool).is_some()) {
        Some(agent) => agent.describe(&agent.using(tool, &arguments, folders, "bash")),
        None => Use::plain(tool, &arguments, folders).ask(None),
    };
    Ok(ask.map_err(|why| anyhow!("the gate refuses that outright, because {why}"))?.call().into_owned())
}
