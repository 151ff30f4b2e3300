//! What the sandbox costs. `SAYSO_BENCH_CODEX` names Codex's binary, to run side by side.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;

use crate::support::Sandbox;
use crate::{median, report, time};

const POLICY: &str = "default = 'sandbox'\nallow = ['WebFetch(domain:localhost)']";
const JOB: [&str; 2] = ["sh", "job.sh"];
const FEW_FILES: usize = 500;
const START_ROUNDS: usize = 100;
const WORK_ROUNDS: usize = 7;
const FILES_IN_FOLDER: usize = 100;
const SOURCES: usize = 40;
const LOOPS_IN_SOURCE: usize = 100;
const SMALL_FILES: usize = 2000;
const DOWNLOAD_MEGABYTES: usize = 2048;
const MAKEFILE: &str = "\
CFLAGS = -O2
PROGRAMS = $(basename $(wildcard *.c))
all: $(PROGRAMS)
test: $(PROGRAMS:=.test)
%.test: %
\t./$< > $<.log
";

struct Contender {
    name: &'static str,
    command: Command,
}

pub fn run() {
    starting(FEW_FILES);
    starting(100_000);
    building();
    writing();
    downloading();
}

/// Not in /tmp, which the sandbox opens as a whole.
fn project() -> Sandbox {
    let sandbox = Sandbox::under(Path::new("/var/tmp"), "home");
    sandbox.policy(POLICY);
    succeed(&mut sandbox.program("git", &["init", "-q"]));
    sandbox
}

fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
}

/// The first is the measure of the others.
fn bare_and_confined(sandbox: &Sandbox) -> Vec<Contender> {
    vec![
        Contender { name: "bare", command: sandbox.program("sh", &["job.sh"]) },
        Contender { name: "sayso exec", command: sandbox.command(&["exec", "--", "sh", "job.sh"]) },
    ]
}

/// They run in turns, so that a busy moment slows them all alike. The first round only warms up.
fn compare(what: &str, rounds: usize, mut contenders: Vec<Contender>) {
    let mut times = vec![Vec::new(); contenders.len()];
    for _ in 0..=rounds {
        for (contender, times) in contenders.iter_mut().zip(&mut times) {
            times.push(time(|| succeed(&mut contender.command)));
        }
    }
    let medians: Vec<_> = times.into_iter().map(|times| median(times.into_iter().skip(1))).collect();
    for (contender, typical) in contenders.iter().zip(&medians) {
        let ratio = typical.div_duration_f64(medians[0]);
        report(&format!("{what}: {} ({ratio:.2}x)", contender.name), typical);
    }
}

fn starting(files: usize) {
    let sandbox = project();
    for file in 0..files {
        sandbox.write(&format!("src/part{}/file{file}.txt", file / FILES_IN_FOLDER), &format!("{file}\n"));
    }
    succeed(&mut sandbox.program("git", &["add", "."]));
    sandbox.write("job.sh", "echo $$ > result.txt");

    let mut contenders = bare_and_confined(&sandbox);
    report(&format!("{files} files: the first sayso exec"), time(|| succeed(&mut contenders[1].command)));
    if sandbox.program("bwrap", &["--version"]).output().is_ok() {
        let mut command = sandbox.program("bwrap", &["--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev"]);
        command.args(["--proc", "/proc", "--bind"]).args([&sandbox.work, &sandbox.work]).args(JOB);
        contenders.push(Contender { name: "bubblewrap", command });
    }
    if let Ok(codex) = std::env::var("SAYSO_BENCH_CODEX") {
        sandbox.write("~/.codex/config.toml", "default_permissions = ':workspace'");
        let command = sandbox.program(&codex, &["sandbox", "--", "sh", "job.sh"]);
        contenders.push(Contender { name: "codex sandbox", command });
    }
    let rounds = if files > FEW_FILES { WORK_ROUNDS } else { START_ROUNDS };
    compare(&format!("{files} files"), rounds, contenders);
    checkpointing(&sandbox, files, rounds);
}

/// What the looks before and after a call add to it, with no sandbox.
fn checkpointing(sandbox: &Sandbox, files: usize, rounds: usize) {
    succeed(&mut sandbox.program("git", &["-c", "user.name=a", "-c", "user.email=a@a.test", "commit", "-qm", "a"]));
    sandbox.policy("allow = ['Bash']");
    let mut status = sandbox.program("git", &["status"]);
    let mut call = sandbox.command(&["exec", "--", "sh", "job.sh"]);
    let mut times = [Vec::new(), Vec::new(), Vec::new()];
    for _ in 0..rounds {
        times[0].push(time(|| succeed(&mut status)));
        for (is_on, times) in [false, true].into_iter().zip(&mut times[1..]) {
            sandbox.configure(&format!("checkpoints = {is_on}"));
            times.push(time(|| succeed(&mut call)));
        }
    }
    let [status, without, with] = times.map(median);
    report(&format!("{files} files: git status"), status);
    report(&format!("{files} files: what checkpoints add to a call"), with.saturating_sub(without));
}

fn building() {
    let sandbox = project();
    let mut source = "#include <stdio.h>\nint main(void) {\n  volatile unsigned sum = 1;\n".to_owned();
    for step in 0..LOOPS_IN_SOURCE {
        source += &format!("  for (unsigned i = 0; i < 400000; i++) sum = sum * {step} + i;\n  printf(\"%u\", sum);\n");
    }
    source += "}\n";
    for number in 0..SOURCES {
        sandbox.write(&format!("part{number}.c"), &source);
    }
    sandbox.write("Makefile", MAKEFILE);
    sandbox.write(".gitignore", "part*\n!*.c\n");

    sandbox.write("job.sh", "make --always-make -j2");
    compare("a build", WORK_ROUNDS, bare_and_confined(&sandbox));
    sandbox.write("job.sh", "make -j2 test");
    compare("a test suite", WORK_ROUNDS, bare_and_confined(&sandbox));
}

/// The worst case, since the warden makes and removes each file.
fn writing() {
    let sandbox = project();
    let script = format!("mkdir out; for file in $(seq {SMALL_FILES}); do echo $file > out/$file; done; rm -r out");
    sandbox.write("job.sh", &script);
    compare(&format!("{SMALL_FILES} small files"), WORK_ROUNDS, bare_and_confined(&sandbox));
}

fn downloading() {
    let sandbox = project();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    sandbox.write("job.sh", &format!("curl -sSf -o /dev/null http://{}/", listener.local_addr().unwrap()));
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            send_download(&stream.unwrap());
        }
    });
    compare(&format!("a download of {DOWNLOAD_MEGABYTES} MB"), WORK_ROUNDS, bare_and_confined(&sandbox));
}

fn send_download(mut stream: &TcpStream) {
    for line in BufReader::new(stream).lines() {
        if line.unwrap().is_empty() {
            break;
        }
    }
    let megabyte = vec![0; 1 << 20];
    write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", DOWNLOAD_MEGABYTES * megabyte.len()).unwrap();
    for _ in 0..DOWNLOAD_MEGABYTES {
        stream.write_all(&megabyte).unwrap();
    }
}
