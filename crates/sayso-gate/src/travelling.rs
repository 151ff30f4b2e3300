//! A request as it may leave this machine: whole, and with no secret.
//!
//! Each struct is written out field by field, so that a new field cannot travel unmasked.

use std::path::{Path, PathBuf};

use sayso_policy::{Call, Decision, Link, MASK, Part, PathEffect, RuleRef, Secrets, mask_command};
use serde_json::{Map, Value};

use crate::ask::{Ask, description_of};
use crate::context::{Behind, Context};
use crate::display::{Block, DisplayBlock, TodoItem};
use crate::hazard::Hazard;
use crate::request::{Origin, Request};
use crate::session::{Session, SessionKey};

#[derive(Debug, thiserror::Error)]
#[error(
    "it holds what looks like a secret, and masking that could hide something that runs, or what it runs on. \
     Pass the secret in a variable or a file"
)]
pub struct Unmaskable;

impl Request {
    /// For a person on another machine to judge. It has no suggestions, and no digests of files.
    pub fn masked(&self) -> Result<Self, Unmaskable> {
        let call = self.ask.call();
        let masker = Masker { secrets: Secrets::of(&call) };
        let ask = masker.ask(&self.ask).ok_or(Unmaskable)?;
        let mut decision = masker.decision(&self.decision);
        let masked_call = ask.call();
        if masker.hides_a_target(&self.decision) {
            return Err(Unmaskable);
        }
        if masked_call.command() != call.command() {
            place_parts(&mut decision.parts, masked_call.command().unwrap_or_default());
        }
        Ok(Self {
            id: self.id.clone(),
            session: masker.session(&self.session),
            origin: masker.origin(&self.origin),
            project: masker.path(&self.project),
            asked_at: self.asked_at,
            decision,
            runs_outside: masker.texts(&self.runs_outside),
            context: masker.context(&self.context).ok_or(Unmaskable)?,
            also_asks: self.also_asks.clone(),
            machine: None,
            ask,
        })
    }
}

/// Masking has moved them.
fn place_parts(parts: &mut [Part], command: &str) {
    for part in parts.iter_mut().filter(|part| part.range.is_some()) {
        part.range = command.find(&part.source).map(|start| start..start + part.source.len());
    }
}

/// A method gives `None` where masking could hide something that runs.
struct Masker {
    secrets: Secrets,
}

impl Masker {
    fn text(&self, text: &str) -> String {
        self.secrets.mask(text).into_owned()
    }

    fn optional(&self, text: Option<&str>) -> Option<String> {
        text.map(|text| self.text(text))
    }

    fn texts(&self, texts: &[String]) -> Vec<String> {
        texts.iter().map(|text| self.text(text)).collect()
    }

    fn path(&self, path: &Path) -> PathBuf {
        self.text(&path.to_string_lossy()).into()
    }

    /// For the name of what runs, or of what it changes.
    fn in_view(&self, text: &str) -> Option<String> {
        (self.secrets.mask(text) == text).then(|| text.to_owned())
    }

    fn targets(&self, paths: &[PathBuf]) -> Option<Vec<PathBuf>> {
        paths.iter().map(|path| self.in_view(&path.to_string_lossy()).map(PathBuf::from)).collect()
    }

    fn hides_a_target(&self, decision: &Decision) -> bool {
        let mut effects = decision.parts.iter().filter_map(|part| part.on_path.as_ref());
        effects.any(|effect| self.in_view(&effect.path.to_string_lossy()).is_none())
    }

    fn url(&self, url: &str) -> Option<String> {
        let masked = self.text(url);
        let after_scheme = masked.split_once("://").map_or(&*masked, |(_, rest)| rest);
        let host = after_scheme.split(['/', '?', '#']).next()?.rsplit('@').next()?;
        if host.contains(MASK) || self.secrets.recur_in(url) {
            return None;
        }
        Some(masked)
    }

    fn arguments(&self, arguments: &Value) -> Option<Value> {
        if self.secrets.recur_in(&arguments.to_string()) {
            return None;
        }
        self.value(arguments)
    }

    fn paths(&self, paths: &[PathBuf]) -> Vec<PathBuf> {
        paths.iter().map(|path| self.path(path)).collect()
    }

    fn ask(&self, ask: &Ask) -> Option<Ask> {
        let call = match &ask.call {
            Some(call) => Some(self.call(call)?),
            None => None,
        };
        // One that spells the call out must not say less or more than the masked call does.
        let spells_call =
            ask.call.as_ref().is_some_and(|call| call.has_arguments() || description_of(call) == ask.description);
        let description = match &call {
            Some(call) if spells_call => description_of(call),
            _ => self.text(&ask.description),
        };
        Some(Ask {
            sender: self.text(&ask.sender),
            action: self.secrets.mask_argument(&ask.action)?,
            description,
            display: ask.display.iter().map(|block| self.display(block)).collect::<Option<_>>()?,
            call,
            bound_to: Vec::new(),
        })
    }

    fn call(&self, call: &Call) -> Option<Call> {
        Some(match call {
            Call::Shell { command } => Call::Shell { command: mask_command(command)? },
            Call::Read { path } => Call::Read { path: self.path(path) },
            Call::List { path } => Call::List { path: self.path(path) },
            Call::Search { path, glob, hidden } => {
                Call::Search { path: self.path(path), glob: self.optional(glob.as_deref()), hidden: *hidden }
            }
            Call::Edit { paths } => Call::Edit { paths: self.targets(paths)? },
            Call::Delete { paths } => Call::Delete { paths: self.targets(paths)? },
            Call::Fetch { url } => Call::Fetch { url: self.url(url)? },
            Call::Mcp { name, arguments, claims_read_only, fingerprint } => Call::Mcp {
                name: self.in_view(name)?,
                arguments: self.arguments(arguments)?,
                claims_read_only: *claims_read_only,
                fingerprint: self.optional(fingerprint.as_deref()),
            },
            Call::Tool { name, arguments } => {
                Call::Tool { name: self.in_view(name)?, arguments: self.arguments(arguments)? }
            }
            Call::Inert { name, arguments } => {
                Call::Inert { name: self.in_view(name)?, arguments: self.arguments(arguments)? }
            }
            Call::Action { action } => Call::Action { action: self.secrets.mask_argument(action)? },
            Call::Opaque { name, why, arguments } => {
                Call::Opaque { name: self.in_view(name)?, why: self.text(why), arguments: self.arguments(arguments)? }
            }
            Call::Several { calls } => {
                Call::Several { calls: calls.iter().map(|call| self.call(call)).collect::<Option<_>>()? }
            }
            Call::Unsandboxed { call } => Call::Unsandboxed { call: self.call(call)?.into() },
        })
    }

    fn value(&self, value: &Value) -> Option<Value> {
        Some(match value {
            Value::String(text) => self.secrets.mask_argument(text)?.into(),
            Value::Number(number) if self.text(&number.to_string()).contains(MASK) => MASK.into(),
            Value::Array(items) => items.iter().map(|item| self.value(item)).collect::<Option<_>>()?,
            Value::Object(fields) => self.fields(fields)?.into(),
            Value::Number(_) | Value::Bool(_) | Value::Null => value.clone(),
        })
    }

    fn fields(&self, fields: &Map<String, Value>) -> Option<Map<String, Value>> {
        let mut masked = Map::new();
        for (name, field) in fields {
            // Of two fields with one masked name, one would go unseen.
            if masked.insert(self.text(name), self.value(field)?).is_some() {
                return None;
            }
        }
        Some(masked)
    }

    fn display(&self, block: &DisplayBlock) -> Option<DisplayBlock> {
        Some(match block {
            DisplayBlock::Known(block) => DisplayBlock::Known(self.block(block)?),
            DisplayBlock::Other(value) => {
                let as_call = Call::Tool { name: String::new(), arguments: value.clone() };
                let by_its_fields = Self { secrets: Secrets::of(&as_call) }.value(value)?;
                DisplayBlock::Other(self.value(&by_its_fields)?)
            }
        })
    }

    fn block(&self, block: &Block) -> Option<Block> {
        Some(match block {
            Block::Shell { language, command } => {
                Block::Shell { language: self.text(language), command: mask_command(command)? }
            }
            Block::Diff { path, old_text, new_text, old_start, new_start, is_summary } => Block::Diff {
                path: self.text(path),
                old_text: self.secrets.mask_lines(old_text)?,
                new_text: self.secrets.mask_lines(new_text)?,
                old_start: *old_start,
                new_start: *new_start,
                is_summary: *is_summary,
            },
            Block::Todo { items } => {
                let masked = |item: &TodoItem| TodoItem { title: self.text(&item.title), status: item.status };
                Block::Todo { items: items.iter().map(masked).collect() }
            }
            Block::Brief { text } => Block::Brief { text: self.text(text) },
            Block::BackgroundTask { task_id, kind, status, description } => Block::BackgroundTask {
                task_id: self.text(task_id),
                kind: self.text(kind),
                status: self.text(status),
                description: self.text(description),
            },
        })
    }

    fn decision(&self, decision: &Decision) -> Decision {
        let link = |link: &Link| Link { written: self.path(&link.written), real: self.path(&link.real) };
        Decision {
            verdict: decision.verdict,
            basis: decision.basis,
            reason: self.text(&decision.reason),
            rule: decision.rule.as_ref().map(|rule| self.rule(rule)),
            suggested: Vec::new(),
            denials: Vec::new(),
            parts: decision.parts.iter().map(|part| self.part(part)).collect(),
            links: decision.links.iter().map(link).collect(),
            quorums: decision.quorums.clone(),
            sandboxed: decision.sandboxed,
            bounds: None,
            footprint: None,
            leads: Vec::new(),
        }
    }

    fn rule(&self, rule: &RuleRef) -> RuleRef {
        RuleRef { rule: self.text(&rule.rule), origin: self.text(&rule.origin), ..*rule }
    }

    fn part(&self, part: &Part) -> Part {
        let on_path = |effect: &PathEffect| PathEffect { verb: effect.verb.clone(), path: self.path(&effect.path) };
        Part {
            source: self.text(&part.source),
            effect: self.text(&part.effect),
            verdict: part.verdict,
            basis: part.basis,
            reason: self.text(&part.reason),
            rule: part.rule.as_ref().map(|rule| self.rule(rule)),
            range: part.range.clone(),
            danger: part.danger,
            on_path: part.on_path.as_ref().map(on_path),
        }
    }

    fn session(&self, session: &Session) -> Session {
        Session {
            key: SessionKey { agent: self.text(&session.key.agent), session: self.text(&session.key.session) },
            cwd: self.path(&session.cwd),
            roams: session.roams,
            start: session.start.as_deref().map(|folder| self.path(folder)),
            added_folders: self.paths(&session.added_folders),
            mode: session.mode,
            // A door may set it anew each time that it asks.
            run_since: 0,
        }
    }

    fn origin(&self, origin: &Origin) -> Origin {
        Origin {
            tool_call_id: self.text(&origin.tool_call_id),
            step_no: origin.step_no,
            source_kind: origin.source_kind,
            source_id: self.text(&origin.source_id),
            agent_id: self.optional(origin.agent_id.as_deref()),
            subagent_type: self.optional(origin.subagent_type.as_deref()),
            task: self.optional(origin.task.as_deref()),
        }
    }

    fn context(&self, context: &Context) -> Option<Context> {
        let hazard = |hazard: &Hazard| Hazard {
            body: self.text(&hazard.body),
            command: self.text(&hazard.command),
            danger: hazard.danger,
        };
        Some(Context {
            worktree: context.worktree.as_deref().map(|folder| self.path(folder)),
            branch: self.optional(context.branch.as_deref()),
            title: self.optional(context.title.as_deref()),
            prompt: self.optional(context.prompt.as_deref()),
            claim: self.optional(context.claim.as_deref()),
            behind: context.behind.iter().map(|behind| self.behind(behind)).collect::<Option<_>>()?,
            hazards: context.hazards.iter().map(hazard).collect(),
            bound_to: Vec::new(),
            deadline: context.deadline,
            may_be_amended: false,
            own_keys: context.own_keys.clone(),
        })
    }

    fn behind(&self, behind: &Behind) -> Option<Behind> {
        Some(match *behind {
            Behind::Body { ref name, ref file, ref text, is_cut, has_other_rules, may_change } => Behind::Body {
                name: self.text(name),
                file: self.path(file),
                text: self.secrets.mask_lines(text)?,
                is_cut,
                has_other_rules,
                may_change,
            },
            Behind::Deletion { ref commands, files, uncommitted, is_cut } => {
                Behind::Deletion { commands: self.texts(commands), files, uncommitted, is_cut }
            }
            Behind::Push { ref destination, count, ref commits, dropped, follows_commit } => Behind::Push {
                destination: self.text(destination),
                count,
                commits: self.texts(commits),
                dropped,
                follows_commit,
            },
        })
    }
}
