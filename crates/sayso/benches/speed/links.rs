//! From asking on one machine to showing on another, over a link on this one.

use std::path::Path;

use sayso_gate::{Session, Wait};

use crate::load::Door;
use crate::support::{SAYSO, Sandbox};
use crate::{median_time, megabytes, report, time};

pub fn run() {
    let far = Sandbox::new();
    let near = Sandbox::new();
    let mut door = Door::open(&far, None);
    let mut inbox = Door::open(&near, Some("everything"));
    let home = format!("HOME={}", far.home.display());
    let path = format!("PATH={}", Path::new(SAYSO).parent().unwrap().display());
    near.ok(&["link", "add", "box", "--", "env", &home, &path]);

    let ask = |door: &mut Door, n: usize| {
        door.ask(Session::new("claude", "s", &far.work), &format!("make target{n}"), Wait::Hold);
    };
    let one = median_time(0..500, |n| {
        ask(&mut door, n);
        inbox.skip(1);
    });
    report("from asking there to showing here", one);
    let burst = time(|| {
        for n in 500..5500 {
            ask(&mut door, n);
        }
        inbox.skip(5000);
    });
    report("the same for 5,000 at once", burst);
    report("the near daemon's peak memory by then, in MB", megabytes(near.daemon_pid().unwrap(), "VmHWM"));
}
