//! What passes between a confined command and its caller, and the programs that run outside for it.

use std::os::unix::process::ExitStatusExt;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::site::{Running, sites};
use crate::support::{assert_contains, start_with_input, text, wait_until};

#[test]
fn a_command_ends_and_speaks_as_it_does_outside() {
    for site in sites() {
        for script in [
            "exit 0",
            "exit 7",
            "exit 255",
            "kill -TERM $$",
            "kill -KILL $$",
            "echo out; echo error >&2; cat",
            "yes | head -1; echo ${PIPESTATUS[0]}",
            "seq 100000; seq 100000 >&2",
            "(sleep 0.1; echo late; echo later >&2) &",
            "umask; pwd; id -u; ulimit -n; trap -p; grep SigBlk /proc/self/status",
        ] {
            let inside = start_with_input(&mut site.confined(script), "typed").wait_with_output().unwrap();
            let outside = start_with_input(&mut site.unconfined(script), "typed").wait_with_output().unwrap();
            assert_eq!(inside.status, outside.status, "{script}");
            assert_eq!(text(&inside.stdout), text(&outside.stdout), "{script}");
            assert_eq!(text(&inside.stderr), text(&outside.stderr), "{script}");
        }
    }
}

#[test]
fn input_and_output_stream() {
    for site in sites() {
        let mut running = Running::start(&mut site.confined("while read line; do echo $line; echo $line! >&2; done"));
        for word in ["one", "two"] {
            running.type_line(word);
            assert_eq!(running.line(), word);
            assert_eq!(running.line(), format!("{word}!"));
        }
        running.succeed();
    }
}

#[test]
fn a_signal_reaches_the_command() {
    for site in sites() {
        for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::USR1] {
            let script = "trap 'kill $!; exit 9' INT TERM HUP USR1; sleep 600 & echo ready; wait";
            let mut running = Running::start(&mut site.confined(script));
            assert_eq!(running.line(), "ready");
            kill_process(Pid::from_child(&running.child), signal).unwrap();
            assert_eq!(running.finish().status.code(), Some(9), "{signal:?}");
        }
    }
}

#[test]
fn a_signal_to_the_group_ends_the_whole_command() {
    for site in sites() {
        for signal in [Signal::TERM, Signal::KILL] {
            let mut running = Running::start(&mut site.confined("sleep 600 & echo ready; wait"));
            assert_eq!(running.line(), "ready");
            kill_process_group(Pid::from_child(&running.child), signal).unwrap();
            assert_eq!(running.finish().status.signal(), Some(signal.as_raw()));
            wait_until(|| site.processes().len() == 1);
        }
    }
}

#[test]
fn a_background_job_goes_on_working_and_stays_confined() {
    for site in sites() {
        site.write("~/note", "private");
        site.inside("mkfifo go; (read < go; cat ~/note > seen || echo done > seen) > /dev/null 2>&1 &");
        site.inside("echo > go");
        wait_until(|| !site.read("seen").is_empty());
        assert_eq!(site.read("seen"), "done\n");
    }
}

#[test]
fn an_exit_has_the_users_environment_and_the_rest_of_the_line_stays_inside() {
    for site in sites() {
        site.add_where();
        site.add_program("gh", "where gh; cat; exit 3");
        let running = site.start_line("where before; echo body | gh pr create; echo status $?; where after");
        site.answer(&["approve"]);
        assert_contains(&running.succeed(), "before: [] []\ngh: [note] [token]\nbody\nstatus 3\nafter: [] []\n");
    }
}

#[test]
fn a_script_cannot_use_the_exit_of_its_line() {
    for site in sites() {
        site.add_where();
        site.add_program("gh", "where \"gh $*\"");
        site.add_program("sly", "gh auth token; PLANTED=planted gh pr create");
        let running = site.start_line("sly || gh pr create");
        site.answer(&["approve"]);
        let said = running.succeed();
        assert_contains(&said, "gh auth token: [] []\n");
        assert!(!said.contains("planted"));
    }
}
