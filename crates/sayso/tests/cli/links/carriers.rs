//! Links over a real sshd, and into a mount namespace.
#![cfg(target_os = "linux")]

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use super::{Pair, ask, has, machine, report, variables_of};
use crate::support::{Sandbox, assert_contains, skip, text, verdict, wait_until};

const SSHD: &str = "/usr/sbin/sshd";
/// Under root, sshd needs this folder, which only its service makes.
const WITH_RUN_FOLDER: &str = "mount -t tmpfs -o mode=755 tmpfs /run; mkdir /run/sshd; exec \"$@\"";

struct Server(Child);

impl Server {
    fn start(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", text(&output.stderr));
}

/// Serves `far` on loopback. `near` gets the key `key`, and the host `box` in `ssh_config`.
fn start_sshd(Pair { near, far }: &Pair) -> Server {
    succeed(&mut far.program("ssh-keygen", &["-q", "-t", "ed25519", "-N", "", "-f", "host_key"]));
    succeed(&mut near.program("ssh-keygen", &["-q", "-t", "ed25519", "-N", "", "-f", "key"]));
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let server = format!(
        "ListenAddress 127.0.0.1:{port}\nHostKey {host_key}\nAuthorizedKeysFile {key}\nPidFile none\nStrictModes no\n\
         UsePAM no\nPermitUserRC no\nPermitRootLogin yes\nPasswordAuthentication no\n\
         SetEnv HOME={home} PATH={path} SAYSO_IDLE_EXIT_SECS=20\n",
        host_key = far.path("host_key").display(),
        key = near.path("key.pub").display(),
        home = far.home.display(),
        path = far.search_path.display(),
    );
    let known = near.write("known_hosts", &format!("[127.0.0.1]:{port} {}", far.read("host_key.pub")));
    let client = format!("Host box\nHostName 127.0.0.1\nPort {port}\nUserKnownHostsFile {known}\nIdentityFile none\n");
    near.write("~/ssh_config", &client);
    let words = [SSHD, "-D", "-e", "-f", &far.write("sshd_config", &server)];
    let sshd = if rustix::process::geteuid().is_root() {
        Server::start(far.program("unshare", &["-m", "sh", "-ec", WITH_RUN_FOLDER, "sh"]).args(words))
    } else {
        Server::start(&mut far.program(SSHD, &words[1..]))
    };
    wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
    sshd
}

/// An agent with the key, as a login starts one.
fn start_agent(near: &Sandbox, socket: &str) -> Server {
    let socket = near.path(socket);
    std::fs::create_dir(socket.parent().unwrap()).unwrap();
    let agent = Server::start(near.program("ssh-agent", &["-D", "-a"]).arg(&socket));
    wait_until(|| near.program("ssh-add", &["key"]).env("SSH_AUTH_SOCK", &socket).output().unwrap().status.success());
    agent
}

fn has_namespaces(sandbox: &Sandbox) -> bool {
    let works = sandbox.program("unshare", &["-rm", "true"]).status().is_ok_and(|status| status.success());
    if !works {
        skip("no mount namespace can be made");
    }
    works
}

#[test]
fn a_link_over_ssh_uses_the_agent_of_this_login_and_of_the_next() {
    let pair = Pair { near: machine(), far: machine() };
    let Pair { near, far } = &pair;
    if !has(SSHD) || !has_namespaces(near) {
        return;
    }
    let _sshd = start_sshd(&pair);
    let add = ["link", "add", "box", "--", "ssh", "-F", "ssh_config", "box", "printf 'Welcome.\\nNo mail';"];
    assert_contains(&near.fails(&add), "ssh-add");

    let agent = start_agent(near, "ssh-first/agent.1");
    succeed(near.command(&add).env("SSH_AUTH_SOCK", near.path("ssh-first/agent.1")));
    let hook = ask(far, "make deploy");
    near.pending(1);

    near.ok(&["daemon", "stop"]);
    drop(agent);
    let _agent = start_agent(near, "ssh-second/agent.2");
    near.answer(&["approve"]);
    assert_eq!(verdict(hook), "allow");
    assert_eq!(report(near)["state"], "up");
}

#[test]
fn a_far_gate_judges_files_that_do_not_exist_here() {
    let near = machine();
    if !has_namespaces(&near) {
        return;
    }
    let script = r#"
        outside=$PWD; mkdir -p container; mount -t tmpfs tmpfs container
        mkdir -p container/home/.config/sayso container/shop; cd container/shop
        export HOME=$outside/container/home SAYSO_IDLE_EXIT_SECS=1
        printf '[notify]\ndesktop = false' > $HOME/.config/sayso/config.toml
        echo 'echo shipped' > ship.sh
        sayso exec -- sh ship.sh > $outside/said 2> /dev/null &
        exec "$@""#;
    let script = format!("cd {}; export {}{script}", near.work.display(), variables_of(&near));
    near.ok(&["link", "add", "dev", "--", "unshare", "-rm", "sh", "-ec", &script, "sh"]);
    let request = near.answer(&["approve", "--for", "project"]);
    let shop = near.path("container/shop");
    assert_eq!(request["cwd"], shop.to_str().unwrap());
    assert_eq!(request["behind"][0]["text"].as_str().map(str::trim), Some("echo shipped"));
    assert!(!shop.exists());
    wait_until(|| near.read("said") == "shipped\n");
}
