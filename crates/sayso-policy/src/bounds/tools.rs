//! Leaves out the folders of tools that are not there, so that the home inside looks like the user's own.

use std::fs::File;
use std::path::PathBuf;

use rustix::fs::{AtFlags, statat};

use super::Bounds;
use crate::disk;
use crate::place::is_under;

/// Each field is separated by spaces.
struct Tool {
    /// In the home. Its caches and its scratch folders lie at or under these.
    folders: &'static str,
    programs: &'static str,
    /// In the project or in the home. They show a use of the tool even if it is not on `PATH`, as through a wrapper.
    signs: &'static str,
}

const fn tool(folders: &'static str, programs: &'static str, signs: &'static str) -> Tool {
    Tool { folders, programs, signs }
}

const TOOLS: &[Tool] = &[
    tool(".cargo", "cargo", "Cargo.toml .cargo"),
    tool("go .cache/go-build .cache/golangci-lint", "go", "go.mod go.work"),
    tool(".cache/ccache", "ccache", ""),
    tool(".cache/sccache", "sccache", ""),
    tool(".cache/zig", "zig", "build.zig"),
    tool(".npm .cache/node-gyp", "node", "package.json .nvm"),
    tool(".local/share/pnpm .cache/pnpm", "pnpm", "pnpm-lock.yaml pnpm-workspace.yaml"),
    tool(".yarn .cache/yarn", "yarn", "yarn.lock .yarnrc.yml"),
    tool(".bun", "bun", "bun.lock bun.lockb .bun"),
    tool(".cache/deno", "deno", "deno.json deno.lock"),
    tool(".cache/pip", "python3 python", "pyproject.toml requirements.txt"),
    tool(".cache/uv", "uv", "uv.lock"),
    tool(".cache/pypoetry", "poetry", "poetry.lock"),
    tool(".cache/pdm", "pdm", "pdm.lock"),
    tool(".m2", "mvn lein clojure", "pom.xml mvnw"),
    tool(".gradle", "gradle", "gradlew android/gradlew"),
    tool(".ivy2 .cache/coursier", "sbt cs mill scala-cli ant", "build.sbt build.mill"),
    tool(".nuget .dotnet", "dotnet nuget", "global.json .dotnet"),
    tool(".cache/composer", "composer", "composer.json"),
    tool(".bundle", "bundle", "Gemfile"),
    tool(".pub-cache", "dart flutter", "pubspec.yaml"),
    tool(".hex", "mix", "mix.exs"),
    tool(".cabal", "cabal", "cabal.project .ghcup"),
];

/// There are hundreds of names to look for, and that is quicker in an open folder.
fn opened(folders: &[PathBuf]) -> Vec<File> {
    folders.iter().filter(|folder| folder.is_dir()).filter_map(|folder| File::open(folder).ok()).collect()
}

fn has_any(folders: &[File], names: &str) -> bool {
    let has = |folder: &File, name: &str| statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).is_ok();
    names.split_whitespace().any(|name| folders.iter().any(|folder| has(folder, name)))
}

impl Bounds {
    /// A folder that exists outside stays.
    pub(super) fn drop_folders_of_absent_tools(&mut self, search_path: &[PathBuf], working_folder: Option<PathBuf>) {
        let mut places = vec![self.project.clone(), self.home.clone()];
        places.extend(working_folder.filter(|folder| *folder != self.project));
        let places = opened(&places);
        let search_path = &opened(search_path);
        for tool in TOOLS {
            if has_any(&places, tool.signs) || has_any(search_path, tool.programs) {
                continue;
            }
            for folder in tool.folders.split_whitespace() {
                let folder = self.home.join(folder);
                let stays = |path: &PathBuf| !is_under(path, &folder) || disk::exists(path);
                self.caches.retain(stays);
                self.scratch.retain(stays);
            }
        }
    }
}
