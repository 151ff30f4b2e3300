//! What a command finds around it in the sandbox, and what it is told of the difference.

use super::site::{Running, sites};

#[test]
fn only_tools_that_are_there_get_folders_in_the_home() {
    for site in sites() {
        let list = "PATH=/usr/bin:/bin; for it in .hex .cabal .pub-cache; do ! test -e ~/$it || echo $it; done";
        // This machine's own tools must not count.
        let folders = || {
            let mut command = site.confined(list);
            Running::start(command.env("PATH", site.path("~/.local/bin"))).succeed()
        };
        assert_eq!(folders(), "");
        site.add_program("cabal", "");
        site.write("mix.exs", "");
        assert_eq!(folders(), ".hex\n.cabal\n");
        assert!(!site.path("~/.cabal").exists());
    }
}
