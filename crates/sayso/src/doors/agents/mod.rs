//! The agents that Sayso knows. Each module holds all that is particular to one.

pub mod claude;
pub mod codex;
mod copilot;
mod gemini;
pub mod kimi;
mod opencode;

use std::sync::LazyLock;

use sayso_policy::Glossary;

use super::agent::Agent;

pub static ALL: &[&Agent] =
    &[&claude::AGENT, &codex::AGENT, &gemini::AGENT, &kimi::AGENT, &opencode::AGENT, &copilot::AGENT];

/// What the policy is told of them all.
pub static GLOSSARY: LazyLock<Glossary> = LazyLock::new(|| {
    let mut glossary = Glossary::default();
    for agent in ALL {
        glossary.tool_names.extend(agent.other_names);
        glossary.secrets.extend(agent.files.secrets);
        glossary.run_later.extend(agent.files.run_later);
        glossary.hook_settings.extend(agent.files.hook_settings);
        glossary.settings_folders.extend(agent.files.settings_folders);
    }
    glossary
});

pub fn named(name: &str) -> Option<&'static Agent> {
    ALL.iter().copied().find(|agent| agent.name == name)
}

/// As in "one, two or three".
pub fn names_in_words() -> String {
    let names: Vec<&str> = ALL.iter().map(|agent| agent.name).collect();
    match names.split_last() {
        Some((last, others)) => format!("{} or {last}", others.join(", ")),
        None => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_agent_lists_a_tool_twice() {
        for agent in ALL {
            let mut seen = HashSet::new();
            for name in agent.tools.iter().flat_map(|tool| tool.names) {
                assert!(seen.insert(name), "{} lists {name} twice", agent.name);
            }
        }
    }

    #[test]
    fn no_other_name_means_two_things() {
        for other in &GLOSSARY.tool_names {
            assert_eq!(GLOSSARY.usual_name(other.name), other.means, "{}", other.name);
        }
    }
}
