//! Gathers the rules in force for a session: the person's file, the project's, and grants.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sayso_policy::{Call, Decision, Glossary, Judge, Mode, Place, Policy, Rule, digest};

use crate::gate::GateError;
use crate::grant::{Holder, Scope};
use crate::session::SessionKey;
use crate::store::Store;

const MAX_FILE_BYTES: u64 = 1 << 20;
/// A cache that grows past this is emptied, so that memory stays flat over any number of sessions.
pub(crate) const MAX_CACHED: usize = 512;

/// Policy files and grants, parsed once for as long as they stay the same.
#[derive(Default)]
pub struct PolicyFiles {
    files: HashMap<PathBuf, ParsedFile>,
    grants: HashMap<Holder, Arc<Policy>>,
}

/// The rules in force for one call.
#[derive(Clone, Default)]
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

struct ParsedFile {
    text: String,
    policy: Arc<Policy>,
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
        let glossary = place.glossary();
        let mut set = PolicySet::default();
        if let Some(path) = user_file {
            set.user = self.file(path, glossary, |_| Ok(true))?;
        }
        set.project =
            self.file(&Self::project_file(place), glossary, |text| store.is_trusted(project, &digest(text)))?;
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

    fn file(
        &mut self,
        path: &Path,
        glossary: &Glossary,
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
        if let Some(known) = self.files.get(path)
            && known.text == text
        {
            return Ok(Some(known.policy.clone()));
        }
        let policy = Policy::parse(&name(), &text, glossary);
        let policy = Arc::new(if is_trusted(&text)? { policy } else { policy.without_allows() });
        self.files.insert(path.to_owned(), ParsedFile { text, policy: policy.clone() });
        Ok(Some(policy))
    }

    fn granted(&mut self, store: &Store, holder: Holder, glossary: &Glossary) -> Result<Arc<Policy>, GateError> {
        if let Some(policy) = self.grants.get(&holder) {
            return Ok(policy.clone());
        }
        let scope = holder.scope();
        let mut policy = Policy::default();
        for grant in store.grants_of(&holder)? {
            // One that cannot be read allows nothing.
            let Ok(rule) = Rule::grant(&grant.rule, glossary) else { continue };
            let rule = rule.with_origin(format!("{} grant {}", scope.name(), grant.id));
            let rule = rule.with_fingerprint(grant.fingerprint);
            policy.add(if scope == Scope::Session { rule.for_session() } else { rule });
        }
        let policy = Arc::new(policy);
        self.grants.insert(holder, policy.clone());
        Ok(policy)
    }
}
