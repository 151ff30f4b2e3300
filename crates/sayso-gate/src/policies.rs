//! Gathers the rules in force for a session: the administrator's file, the person's, the project's, and grants.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sayso_policy::{
    ADMIN_FOLDER, Call, Decision, Glossary, Judge, Mode, Place, Policy, Quorum, RuleFile, Verdict, disk,
};

use crate::clock;
use crate::gate::GateError;
use crate::grant::{Holder, Scope};
use crate::home::{Home, main_checkout};
use crate::last_sound::LastSound;
use crate::policy_tree::{PolicyTree, Reader, Trees, with_advice};
use crate::saving::{Reading, Saves};
use crate::session::SessionKey;
use crate::store::Store;
use crate::team_settings::TeamSettings;

const PROJECT_FILE: &str = ".sayso/policy.toml";
/// A cache that grows past this is emptied, so that memory stays flat over any number of sessions.
pub(crate) const MAX_CACHED: usize = 512;

/// Policy files and grants, parsed once for as long as they stay the same.
#[derive(Default)]
pub struct PolicyFiles {
    /// Where the private files of projects are. Without it there are none.
    home: Option<Home>,
    files: HashMap<Source, ParsedFile>,
    /// It outlasts a change of trust or grants.
    last_sound: HashMap<PathBuf, LastSound>,
    saves: Saves,
    /// No file is suspected of being in the middle of a save.
    is_dry_run: bool,
    grants: HashMap<Holder, Granted>,
}

/// One holder's grants.
struct Granted {
    policy: Arc<Policy>,
    /// When the first of them lapses.
    good_until: Option<i64>,
}

/// The rules in force for one call.
#[derive(Clone, Default)]
pub struct PolicySet {
    /// The administrator's file.
    pub admin: Option<Arc<Policy>>,
    pub user: Option<Arc<Policy>>,
    pub project: Option<Arc<Policy>>,
    /// These allow nothing: the file of a worktree's main checkout, and what files held before a save.
    pub refusals: Vec<Arc<Policy>>,
    /// The person's own file for this project.
    pub private: Option<Arc<Policy>>,
    pub grants: Vec<Arc<Policy>>,
    /// Grants that are not stored yet.
    pub on_trial: Option<Arc<Policy>>,
}

impl PolicySet {
    pub fn all(&self) -> Vec<&Policy> {
        let files = self.user.iter().chain(&self.private).chain(&self.project);
        let others = self.on_trial.iter().chain(files).chain(&self.refusals).chain(&self.grants);
        self.admin.iter().chain(others).map(Arc::as_ref).collect()
    }

    /// Whether they ask for `default = "sandbox"`.
    pub fn wants_sandbox(&self) -> bool {
        Policy::is_sandbox_on(&self.all())
    }

    /// `None` if the group has nobody in it, or there is no such group.
    pub(crate) fn any_one_of(&self, group: &str) -> Option<Quorum> {
        let approvers = Policy::group(group, &self.all())?.to_vec();
        Some(Quorum { group: group.to_owned(), approvals: 1, approvers }).filter(Quorum::can_be_met)
    }

    /// For a call that could not be judged, which any rule might match.
    pub(crate) fn doubt(&self, why: &str) -> Decision {
        let policies = self.all();
        if policies.iter().any(|policy| policy.has_admins_denials()) {
            let why = format!("{why}, and a deny rule of the administrator's might match. Try again");
            return Decision { verdict: Verdict::Deny, ..Decision::doubt(&why) };
        }
        Decision { quorums: Policy::every_quorum(&policies), ..Decision::doubt(why) }
    }

    pub fn decide(&self, call: &Call, cwd: &Path, place: &Place, mode: Mode) -> Decision {
        Judge { place, policies: &self.all(), mode }.decide(call, cwd)
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Source {
    path: PathBuf,
    role: Role,
}

/// One file can be read in two roles, and then allows different things.
#[derive(PartialEq, Eq, Hash)]
enum Role {
    Admin,
    User,
    Project,
    MainCheckout,
}

impl Source {
    /// Gives a policy the standing of this file.
    fn adopt(&self, policy: Policy) -> Arc<Policy> {
        Arc::new(if self.role == Role::Admin { policy.into_admins() } else { policy })
    }
}

struct ParsedFile {
    tree: PolicyTree,
    policy: Arc<Policy>,
}

impl PolicyFiles {
    pub fn of(home: &Home) -> Self {
        Self { home: Some(home.clone()), ..Self::default() }
    }

    /// For a command that only says what the rules would do. It takes each file as it stands.
    pub fn for_dry_run(home: &Home) -> Self {
        Self { is_dry_run: true, ..Self::of(home) }
    }

    pub fn admin_file() -> PathBuf {
        Path::new(ADMIN_FOLDER).join("policy.toml")
    }

    pub fn project_file(place: &Place) -> PathBuf {
        place.root().join(PROJECT_FILE)
    }

    /// The file's text, or `None` if there is no such file.
    pub fn read(path: &Path) -> std::io::Result<Option<String>> {
        match disk::read(path)? {
            Some(bytes) => String::from_utf8(bytes).map(Some).map_err(std::io::Error::other),
            None if disk::entry_metadata(path)?.is_some_and(|entry| entry.is_symlink()) => {
                Err(std::io::Error::other("it is a link that leads nowhere"))
            }
            None => Ok(None),
        }
    }

    /// The files are read on every call, so a new rule counts at once. Without a `session`, its grants are left out.
    pub fn gather(
        &mut self,
        store: &Store,
        user_file: Option<&Path>,
        place: &Place,
        project: &Path,
        session: Option<&SessionKey>,
    ) -> Result<PolicySet, GateError> {
        if self.files.len() + self.grants.len() > MAX_CACHED {
            self.forget();
        }
        let glossary = place.glossary();
        let mut set = PolicySet::default();
        if self.may_have_admin() {
            let file = Source { path: Self::admin_file(), role: Role::Admin };
            set.admin = self.file(file, place, &mut set.refusals, |_| Ok(true))?;
        }
        if let Some(path) = user_file {
            let file = Source { path: path.to_owned(), role: Role::User };
            set.user = self.file(file, place, &mut set.refusals, |_| Ok(true))?;
        }
        let is_trusted = |tree: &PolicyTree| store.is_trusted(project, &tree.digest());
        let file = Source { path: Self::project_file(place), role: Role::Project };
        set.project = self.file(file, place, &mut set.refusals, is_trusted)?;
        if let Some(home) = &self.home {
            let file = Source { path: home.private_policy_file(project), role: Role::Project };
            set.private = self.file(file, place, &mut set.refusals, is_trusted)?;
        }
        self.add_main_checkout(place, &mut set)?;
        let of_session = session.map(|key| Holder::new(Scope::Session, key, project));
        for holder in of_session.into_iter().chain([Holder::Project(project.to_owned()), Holder::Everyone]) {
            set.grants.push(self.granted(store, holder, glossary)?);
        }
        Ok(set)
    }

    /// After grants or trust have changed.
    pub(crate) fn forget(&mut self) {
        self.files.clear();
        self.grants.clear();
    }

    pub(crate) fn forget_grants(&mut self, holder: &Holder) {
        self.grants.remove(holder);
    }

    /// Most machines have no administrator's folder, and there this one look is all that it costs.
    fn may_have_admin(&self) -> bool {
        !matches!(disk::entry_metadata(ADMIN_FOLDER.as_ref()), Ok(None)) || self.saves.has_seen(&Self::admin_file())
    }

    /// A branch may lack the project's file, or have an older one. So the main checkout's refusals hold as well.
    fn add_main_checkout(&mut self, place: &Place, set: &mut PolicySet) -> Result<(), GateError> {
        let main = match main_checkout(place.root()) {
            Ok(Some(main)) => main,
            Ok(None) => return Ok(()),
            Err(error) => {
                set.refusals.push(Arc::new(unreadable(&place.root().join(".git"), &error)));
                return Ok(());
            }
        };
        let file = Source { path: main.join(PROJECT_FILE), role: Role::MainCheckout };
        let policy = self.file(file, place, &mut set.refusals, |_| Ok(false))?;
        set.refusals.extend(policy);
        Ok(())
    }

    /// What the file refused before a save that may not be over is added to `refusals`.
    fn file(
        &mut self,
        source: Source,
        place: &Place,
        refusals: &mut Vec<Arc<Policy>>,
        is_trusted: impl Fn(&PolicyTree) -> Result<bool, GateError>,
    ) -> Result<Option<Arc<Policy>>, GateError> {
        let glossary = place.glossary();
        let known = self.files.get(&source);
        let mut read = |path: &Path| if self.is_dry_run { Reading::as_it_stands(path) } else { self.saves.read(path) };
        let home = (source.role != Role::Admin).then(|| place.home());
        let mut reader = Reader { home, known: known.map(|known| &known.tree), read: &mut read };
        let Trees { now: mut tree, earlier } = match reader.trees(&source.path) {
            Ok(Some(trees)) => trees,
            Ok(None) => return Ok(None),
            Err(error) => {
                let broken = unreadable(&source.path, &error);
                return Ok(Some(self.backed_up(&source, broken, &PolicyTree::default(), refusals)));
            }
        };
        refusals.extend(earlier.refusals(glossary).map(|policy| source.adopt(policy)));
        if source.role == Role::Admin {
            // It may be a link to somewhere else.
            match RuleFile::find(&source.path) {
                Ok(file) => tree.guard(file),
                Err(error) => return Ok(Some(source.adopt(unreadable(&source.path, &error)))),
            }
        }
        if let Some(known) = known.filter(|known| known.tree == tree) {
            return Ok(Some(known.policy.clone()));
        }
        let policy = if is_trusted(&tree)? { tree.policy(glossary) } else { tree.untrusted_policy(glossary) };
        // A problem may come from a look that failed only this time, so such a policy is not kept.
        if !policy.problems().is_empty() {
            return Ok(Some(self.backed_up(&source, policy, &tree, refusals)));
        }
        if self.last_sound.len() < MAX_CACHED || self.last_sound.contains_key(&source.path) {
            self.last_sound.insert(source.path.clone(), LastSound::of(&tree, &policy, glossary));
        }
        let policy = source.adopt(policy);
        self.files.insert(source, ParsedFile { tree, policy: policy.clone() });
        Ok(Some(policy))
    }

    /// The policy of a broken file. The rules with `by` that it last had are added to `refusals`.
    fn backed_up(
        &self,
        source: &Source,
        broken: Policy,
        tree: &PolicyTree,
        refusals: &mut Vec<Arc<Policy>>,
    ) -> Arc<Policy> {
        let last_sound = self.last_sound.get(&source.path);
        refusals.extend(last_sound.and_then(|sound| sound.refusals.clone()));
        source.adopt(if last_sound.is_some_and(|sound| sound.accounts_for(tree)) {
            broken.with_nothing_hidden()
        } else if TeamSettings::may_be_set(self.home.as_ref()) {
            broken.on_a_teams_machine()
        } else {
            broken
        })
    }

    fn granted(&mut self, store: &Store, holder: Holder, glossary: &Glossary) -> Result<Arc<Policy>, GateError> {
        if let Some(granted) = self.grants.get(&holder)
            && !clock::has_come(granted.good_until)
        {
            return Ok(granted.policy.clone());
        }
        let grants = store.grants_of(&holder)?;
        let mut policy = Policy::default();
        for grant in &grants {
            match grant.as_rule(glossary) {
                Ok(rule) => policy.add(rule),
                // What it was to refuse cannot be told, so everything asks.
                Err(error) if grant.denies => {
                    policy.add_problem(format!("denial {}", grant.id), format!("{error}. Revoke it"));
                }
                // A grant that cannot be read allows nothing.
                Err(_) => {}
            }
        }
        let policy = Arc::new(policy);
        let good_until = grants.iter().filter_map(|grant| grant.lapses_at).min();
        self.grants.insert(holder, Granted { policy: policy.clone(), good_until });
        Ok(policy)
    }
}

fn unreadable(path: &Path, error: &std::io::Error) -> Policy {
    Policy::broken(path.to_string_lossy().into_owned(), with_advice(error))
}

#[cfg(test)]
mod tests {
    use super::*;

    const DENIAL: &str = "deny = ['Bash(npm *)']";

    fn policy(text: &str) -> Policy {
        Policy::parse_alone("policy.toml", text, Glossary::empty())
    }

    fn under_admin(text: &str) -> PolicySet {
        PolicySet { admin: Some(policy(text).into_admins().into()), ..PolicySet::default() }
    }

    #[test]
    fn a_call_that_cannot_be_judged_is_refused_if_the_administrator_denies_anything() {
        assert_eq!(under_admin(DENIAL).doubt("it is late").verdict, Verdict::Deny);
    }

    #[test]
    fn under_any_other_refusal_it_asks() {
        let users = PolicySet { user: Some(policy(DENIAL).into()), ..PolicySet::default() };
        assert_eq!(users.doubt("it is late").verdict, Verdict::Ask);
        assert_eq!(under_admin("ask = ['Bash(npm *)']").doubt("it is late").verdict, Verdict::Ask);
    }
}
