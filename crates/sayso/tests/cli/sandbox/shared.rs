//! What commands share with the user's other programs: `/tmp` and package caches. All that is aimed at is the test's own.

use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::net::UnixListener;

use super::site::{Running, sites};
use crate::support::assert_contains;

#[test]
fn a_socket_in_use_outside_keeps_its_place() {
    for site in sites() {
        let temporary = site.temporary_folder();
        let in_temporary = |script: &str| format!("cd {}; {script}", temporary.path().display());
        site.outside(&in_temporary("mkdir -p above/agent empty"));
        let socket = temporary.path().join("above/agent/socket");
        let _server = UnixListener::bind(&socket).unwrap();
        chown(&socket, site.owner, site.owner).unwrap();
        let inode = socket.metadata().unwrap().ino();
        for script in [
            "rm above/agent/socket",
            "rm -rf above",
            "touch other; mv other above/agent/socket",
            "mv above/agent moved",
            "mv above moved",
            "mv -T above empty",
        ] {
            assert_contains(&site.attempt(&in_temporary(script)), "a server outside may be listening");
            assert_eq!(socket.metadata().unwrap().ino(), inode, "{script}");
        }
    }
}

#[test]
fn a_socket_that_is_abandoned_or_the_commands_own_can_go() {
    for site in sites() {
        let temporary = site.temporary_folder();
        let serve = "perl -MIO::Socket::UNIX -e '$server = IO::Socket::UNIX->new(Local => shift, Listen => 1); exit system @ARGV'";
        let folder = temporary.path().display();
        site.outside(&format!("{serve} {folder}/abandoned true"));
        site.inside(&format!("rm {folder}/abandoned; {serve} {folder}/own rm {folder}/own"));
        assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
    }
}

#[test]
fn the_usual_credentials_in_the_temporary_folder_are_hidden() {
    for site in sites() {
        for start in ["krb5cc_test", "x509up_utest", "xauth_test"] {
            let file = tempfile::Builder::new().prefix(start).tempfile_in("/tmp").unwrap();
            std::fs::write(&file, "swordfish").unwrap();
            chown(&file, site.owner, site.owner).unwrap();
            let said = site.attempt(&format!("cat {}", file.path().display()));
            assert_contains(&said, "the sandbox hides");
            assert!(!said.contains("swordfish"), "{start}");
        }
    }
}

#[test]
fn a_program_that_is_installed_from_a_cache_is_not_changed_there() {
    for site in sites() {
        site.outside("mkdir -p ~/.cache/uv; cd ~/.cache/uv; echo old | tee tool lone; ln tool ~/.local/bin/tool");
        assert_contains(&site.attempt("echo new > ~/.cache/uv/tool"), "refused a change");
        site.inside("cd ~/.cache/uv; echo new > lone; mv lone tool");
        assert_eq!(site.read("~/.local/bin/tool"), "old\n");
    }
}

#[test]
fn what_npx_and_dlx_run_outside_is_apart_from_what_they_run_inside() {
    for site in sites() {
        for file in ["~/.npm/_npx/server.js", "~/.cache/pnpm/dlx/server.js"] {
            site.write(file, "outside\n");
            site.inside(&format!("mkdir -p $(dirname {file}); echo inside > {file}"));
            assert_eq!(site.inside(&format!("cat {file}")), "inside\n");
            assert_eq!(site.read(file), "outside\n");
        }
    }
}

#[test]
fn no_command_listens_where_the_web_inbox_has_been() {
    for site in sites() {
        let mut web = Running::start(&mut site.command(&["web", "--no-open", "--port", "0"]));
        let port = url::Url::parse(&web.line()).unwrap().port().unwrap();
        site.outside(&format!("kill {}", web.child.id()));
        web.finish();

        let listen = "perl -MIO::Socket::INET -e 'IO::Socket::INET->new(LocalAddr => shift, Listen => 1) or die $!'";
        let said = site.attempt(&format!("{listen} 127.0.0.1:{port}"));
        assert_contains(&said, "Address already in use");
        assert_contains(&said, &format!("keeps port {port} for Sayso's web inbox"));
        site.inside(&format!("{listen} 127.0.0.1:0"));
    }
}
