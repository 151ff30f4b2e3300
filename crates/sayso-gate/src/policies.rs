//! Gathers the rules in force for a session: the person's file, the project's, and grants.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sayso_policy::{Call, Decision, Judge, Mode, Place, Policy, Rule, digest};

use crate::answer::Scope;
use crate::gate::GateError;
use crate::request::SessionKey;
use crate::store::Store;

const MAX_FILE_BYTES: u64 = 1 << 20;
/// A cache that grows past this is emptied, so that memory stays flat over any number of sessions.
pub(crate) const MAX_CACHED: usize = 512;

/// Policy files and grants, parsed once for as long as they stay the same.
#[derive(Default)]
pub struct PolicyFiles {
    files: HashMap<PathBuf, (String, Arc<Policy>)>,
    grants: HashMap<(Scope, String), Arc<Policy>>,
}

/// The rules in force for one call.
#[derive(Default)]
pub struct PolicySet {
    pub user: Option<Arc<Policy>>,
    pub project: Option<Arc<Policy>>,
    pub grants: Vec<Arc<Policy>>,
}

impl PolicySet {
    pub fn all(&self) -> Vec<&Policy> {
        self.user.iter().chain(&self.project).chain(&self.grants).map(Arc::as_ref).collect()
    }

    pub fn decide(&self, call: &Call, cwd: &Path, place: &Place, mode: Mode) -> Decision {
        Judge { place, policies: &self.all(), mode }.decide(call, cwd)
    }
}

pub(crate) fn holder(scope: Scope, session: &SessionKey, project: &Path) -> String {
    match scope {
        Scope::Session => serde_json::json!([session.agent, session.session, project.to_string_lossy()]).to_string(),
        Scope::Project => project.to_string_lossy().into_owned(),
        Scope::Always => String::new(),
    }
}

impl PolicyFiles {
    pub fn project_file(place: &Place) -> PathBuf {
        place.root().join(".sayso/policy.toml")
    }

    /// The file's text, or `None` if there is no such file.
    pub fn read(path: &Path) -> std::io::Result<Option<String>> {
        match path.metadata() {
            Ok(found) if found.is_file() && found.len() <= MAX_FILE_BYTES => std::fs::read_to_string(path).map(Some),
            Ok(_) => Err(std::io::Error::other("it is not a plain file of at most 1 MiB")),
            Err(_) if path.is_symlink() => Err(std::io::Error::other("it is a link that leads nowhere")),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The files are read on every call, so an edit counts at once. Without a `session`, its grants are left out.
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
        let project_file = Self::project_file(place);
        let mut set = PolicySet {
            user: user_file.map(|path| self.file(path, |_| Ok(true))).transpose()?.flatten(),
            project: self.file(&project_file, |text| store.is_trusted(project, &digest(text)))?,
            grants: Vec::new(),
        };
        let nobody = SessionKey { agent: String::new(), session: String::new() };
        for scope in [Scope::Session, Scope::Project, Scope::Always] {
            set.grants.push(self.granted(store, scope, holder(scope, session.unwrap_or(&nobody), project))?);
        }
        Ok(set)
    }

    /// After grants or trust have changed.
    pub(crate) fn forget(&mut self) {
        self.files.clear();
        self.grants.clear();
    }

    pub(crate) fn forget_grants(&mut self, scope: Scope, holder: &str) {
        self.grants.remove(&(scope, holder.to_owned()));
    }

    fn file(
        &mut self,
        path: &Path,
        is_trusted: impl Fn(&str) -> Result<bool, GateError>,
    ) -> Result<Option<Arc<Policy>>, GateError> {
        let name = || path.to_string_lossy().into_owned();
        let text = match Self::read(path) {
            Ok(Some(text)) => text,
            Ok(None) => return Ok(None),
            Err(error) => {
                return Ok(Some(Policy::broken(name(), format!("{error}. Save it as a UTF-8 text file")).into()));
            }
        };
        if let Some((_, policy)) = self.files.get(path).filter(|(known, _)| *known == text) {
            return Ok(Some(policy.clone()));
        }
        let policy = Policy::parse(&name(), &text);
        let policy = Arc::new(if is_trusted(&text)? { policy } else { policy.without_allows() });
        self.files.insert(path.to_owned(), (text, policy.clone()));
        Ok(Some(policy))
    }

    fn granted(&mut self, store: &Store, scope: Scope, holder: String) -> Result<Arc<Policy>, GateError> {
        let key = (scope, holder);
        if let Some(policy) = self.grants.get(&key) {
            return Ok(policy.clone());
        }
        let mut policy = Policy::default();
        for grant in store.grants(Some((scope, &key.1)))? {
            let origin = format!("{} grant {}", scope.name(), grant.id);
            Rule::grant(&grant.rule, origin, grant.fingerprint).into_iter().for_each(|rule| policy.add(rule));
        }
        Ok(self.grants.entry(key).or_insert(policy.into()).clone())
    }
}
