//! A link's command runs nothing that an agent can change.

use std::os::unix::fs::{PermissionsExt, symlink};

use super::{LINKS, last_error, machine};
use crate::support::{Sandbox, assert_contains, text};

/// Writes a program that says where it is.
fn plant(near: &Sandbox, name: &str) -> String {
    let file = near.write(name, "#!/bin/sh\necho \"ran $0 in $PWD\" >&2");
    std::fs::set_permissions(&file, std::fs::Permissions::from_mode(0o755)).unwrap();
    file
}

#[test]
fn the_terminals_folder_and_path_are_not_kept() {
    let near = machine();
    plant(&near, "~/shop/tools/uname");
    let mut add = near.command(&["link", "add", "box", "--", "sh", "-c", "uname > /dev/null; echo in $PWD. >&2"]);
    add.current_dir(near.path("~/shop")).env("PATH", format!("{}:/usr/bin:/bin", near.path("~/shop/tools").display()));
    let said = text(&add.output().unwrap().stderr);
    assert_contains(&said, &format!("does not work: in {};", near.home.display()));
}

#[test]
fn projects_tmp_and_caches_are_taken_off_the_path() {
    let near = machine();
    near.write("~/shop/.git/HEAD", "");
    near.write("~/.nvm/.git/HEAD", "");
    let mut folders = vec![".".to_owned()];
    plant(&near, "~/carry");
    for folder in ["~/shop/bin", "~/a/node_modules/.bin", "~/b/.venv/bin", "~/.npm/_npx/bin", "~/.nvm/bin"] {
        plant(&near, &format!("{folder}/carry"));
        folders.push(near.path(folder).display().to_string());
    }
    near.write(LINKS, &format!("[box]\ncommand = ['carry']\nvariables.PATH = '{}'", folders.join(":")));
    assert_contains(&last_error(&near), "/.nvm/bin/carry in");
}

#[test]
fn a_projects_file_that_a_link_names_is_guarded() {
    let near = machine();
    near.write("~/.config/sayso/policy.toml", "allow = ['Edit', 'Bash']");
    let script = plant(&near, "connect.sh");
    let option = format!("--config={script}");
    let change = ["exec", "--session", "one", "--timeout", "1s", "--", "touch", "connect.sh"];
    for command in [&["./connect.sh"][..], &["sh", "./connect.sh"], &["sh", &script, &option]] {
        assert!(near.command(&change).status().unwrap().success());
        let said = near.fails(&[&["link", "add", "box", "--"], command].concat());
        assert_contains(&said, &format!("ran {script}"));
        assert_contains(&near.fails(&change), "timed out");
        assert!(near.command(&["link", "remove", "box"]).status().unwrap().success());
    }
    let added = near.command(&["link", "add", "box", "--", "true"]).env("KUBECONFIG", &script).output().unwrap();
    assert_contains(&text(&added.stdout), &format!("The link uses {script}"));
}

#[test]
fn a_program_on_the_terminals_path_is_found_and_guarded() {
    let near = machine();
    let program = plant(&near, "tools/carry");
    let mut add = near.command(&["link", "add", "box", "--", "carry"]);
    let added = add.env("PATH", near.path("tools")).output().unwrap();
    assert_contains(&text(&added.stderr), &format!("ran {program}"));
    assert_contains(&near.read(LINKS), &format!("guarded = [\"{program}\"]"));
}

#[test]
fn a_projects_file_that_is_not_guarded_does_not_run() {
    let near = machine();
    let script = plant(&near, "connect.sh");
    near.write(LINKS, &format!("[box]\ncommand = ['sh', '{script}']"));
    assert_contains(&last_error(&near), "an agent may be able to change");
}

#[test]
fn a_command_that_stays_on_this_machine_finds_sayso() {
    let near = machine();
    let far = machine();
    let far_home = format!("HOME={}", far.home.display());
    let mut add = near.command(&["link", "add", "box", "--", "env", &far_home]);
    assert_contains(&text(&add.output().unwrap().stdout), "The link box works");
}

#[test]
fn a_program_that_leads_into_a_project_does_not_run() {
    let near = machine();
    near.write("~/shop/.git/HEAD", "");
    std::fs::create_dir(near.path("~/bin")).unwrap();
    symlink(plant(&near, "~/shop/carry"), near.path("~/bin/carry")).unwrap();
    near.write(LINKS, &format!("[box]\ncommand = ['carry']\nvariables.PATH = '{}'", near.path("~/bin").display()));
    assert_contains(&last_error(&near), "an agent may be able to change");
}
