//! The ways in which a call comes to the gate. Each is given its gate.

pub mod acp;
pub mod exec;
pub mod hook;
pub mod mcp;
mod proxy;
pub mod setup;

use std::sync::LazyLock;

use sayso_policy::{Glossary, OtherName};

/// What the policy is told of agents.
pub static GLOSSARY: LazyLock<Glossary> = LazyLock::new(|| {
    let names: [(&str, &[&str]); 6] = [
        ("Bash", &["Shell", "bash", "run_shell_command"]),
        ("Read", &["ReadFile", "read_file", "read", "Grep", "Glob"]),
        ("Edit", &["Write", "MultiEdit", "NotebookEdit", "WriteFile", "StrReplaceFile", "write_file", "edit", "write"]),
        ("WebFetch", &["FetchURL", "web_fetch", "webfetch"]),
        ("Agent", &["Task", "task", "spawn_agent", "invoke_agent"]),
        ("WebSearch", &["SearchWeb", "google_web_search", "websearch"]),
    ];
    Glossary {
        tool_names: names
            .iter()
            .flat_map(|(means, names)| names.iter().map(|name| OtherName { name, means }))
            .collect(),
        secrets: vec![
            "/.codex/auth.json/",
            "/.claude.json/",
            "/opencode/auth.json/",
            "/.kimi/config.toml/",
            "/.kimi/credentials/",
            "/.kimi-code/config.toml/",
        ],
        run_later: vec!["/.claude/hooks/"],
        hook_settings: vec![
            "/.claude/settings",
            "/.codex/hooks.json/",
            "/.codex/config.toml/",
            "/.gemini/settings.json/",
            "/.gemini/policies/",
            "/.kimi/config.toml/",
            "/.kimi-code/config.toml/",
            "/opencode/plugin",
            "/.opencode/plugin",
            "/opencode.json",
            "/managed-settings.json/",
        ],
        settings_folders: vec![
            "/.claude/",
            "/.codex/",
            "/.gemini/",
            "/.kimi/",
            "/.kimi-code/",
            "/.opencode/",
            "/.config/opencode/",
        ],
    }
});
