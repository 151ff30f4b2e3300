//! Database tools that go back, and drop what came later, when they are given a migration's name.

use super::aliases::family_name;
use super::arg::Arg;
use super::invocation::Invocation;

struct Migrator {
    program: &'static str,
    verb: &'static str,
    /// How many operands stand between the verb and the migration.
    skipped: usize,
}

const MIGRATORS: &[Migrator] = &[
    Migrator { program: "django-admin", verb: "migrate", skipped: 1 },
    Migrator { program: "dotnet", verb: "update", skipped: 0 },
];

/// The migration that the command takes its database to, if it names one.
pub(crate) fn named_migration(call: &Invocation) -> Option<&Arg> {
    // `django-admin` shares the entry of `prisma`.
    if !call.is("prisma") && !call.is("dotnet ef") {
        return None;
    }
    let migrator = MIGRATORS.iter().find(|migrator| migrator.program == family_name(&call.program))?;
    let mut from_verb = call.operands().map(|word| &word.arg).skip_while(|arg| arg.text != migrator.verb);
    from_verb.nth(1 + migrator.skipped)
}
