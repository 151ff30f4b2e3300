//! What `find` does: the folders it looks through, the files it changes and the commands it runs.

use std::rc::Rc;

use super::Analysis;
use super::state::{State, Stream};
use super::wrapper::replaced;
use crate::effect::Access;
use crate::programs::find::{self, Exec, Search};
use crate::programs::{Arg, Entry, Feed, Invocation};
use crate::walk::Walk;

impl Analysis<'_, '_> {
    /// Follows `find`, and returns what it prints.
    pub(super) fn find(&mut self, entry: &Entry, args: &[Arg], state: &State, written: &[String]) -> Stream {
        // Its words are no ordinary flags, so the run is weighed without them. Refusals still see them.
        let at = self.start_run(Invocation::parse(&args[..1]), args, state, written);
        if let Some(run) = self.run_at(at) {
            run.invocation = Invocation::parse(args);
        }
        let here = Arg::known(".");
        let Some(mut search) = find::parse(args, entry) else {
            if args.iter().any(|arg| arg.text == "-delete") {
                self.add_risk(at, "`-delete` is a riskier form", &["-delete"]);
                if let Some(run) = self.run_at(at) {
                    run.deletes_trees = true;
                }
            }
            self.lose_track("an argument of `find` is unknown or cannot be told");
            return Stream::Other;
        };
        if search.roots.is_empty() {
            search.roots.push(&here);
        }
        for flag in &search.risky {
            self.add_risk(at, &format!("`{flag}` is a riskier form"), &[flag]);
        }
        if let Some(run) = self.run_at(at) {
            run.deletes_trees = search.risky.contains(&"-delete");
        }
        let globs = std::mem::take(&mut search.names);
        let by_name = Walk { globs, ignores_case: search.ignores_case, ..Walk::default() };
        self.touch_searched(at, &search, &by_name, state);
        self.finish_run(at, state);

        let feed = feed_of(&search, by_name, state);
        for exec in &search.execs {
            self.exec(exec, feed.as_ref(), state);
        }
        match feed {
            Some(feed) if !search.prints_more => Stream::Paths(feed.into()),
            _ => Stream::Other,
        }
    }

    fn touch_searched(&mut self, at: usize, search: &Search<'_>, by_name: &Walk, state: &State) {
        let deletes = search.risky.contains(&"-delete");
        for root in &search.roots {
            if deletes {
                self.touch(Access::Write, root, Some(by_name.clone()), &state.folders, Some(at));
            } else if search.follows_links {
                let through_links = Walk { follow_links: true, ..Walk::default() };
                self.touch(Access::List, root, Some(through_links), &state.folders, Some(at));
            } else {
                self.touch(Access::List, root, None, &state.folders, Some(at));
            }
        }
        for output in &search.outputs {
            self.touch(Access::Write, output, None, &state.folders, Some(at));
        }
    }

    fn exec(&mut self, exec: &Exec<'_>, feed: Option<&Feed>, state: &State) {
        let found = match feed {
            Some(feed) => Arg::found(feed),
            None => Arg::unknown_words("{}"),
        };
        let command = replaced(exec.command, "{}", &found);
        let mut state = state.clone();
        if exec.in_its_folder {
            state.folders = Rc::default();
        }
        self.program(&command, &state, &Stream::Inherited, &[]);
    }
}

/// The paths that the search turns up. `None` if a root or the folder cannot be told.
fn feed_of(search: &Search<'_>, by_name: Walk, state: &State) -> Option<Feed> {
    let cwd = &state.only_folder()?.real;
    let mut roots = Vec::new();
    for root in &search.roots {
        roots.push(cwd.join(root.literal()?));
    }
    let walk = Walk { follow_links: search.follows_links, opens_links: true, ..by_name };
    Some(Feed { roots, cwd: cwd.clone(), walk, null_separated: search.null_separated })
}
