//! The calls of the system that a confined command cannot make by itself.

use libc::{c_long, sock_filter};

/// With one of these, opening a file may change it.
const CHANGING_FLAGS: u32 = (libc::O_ACCMODE | libc::O_CREAT | libc::O_TRUNC) as u32;
const FAST_OPEN: u32 = libc::MSG_FASTOPEN as u32;

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xc000_00b7;
/// The calls of x32 have the same architecture, and their own numbers from here on.
const OTHER_CALLS: u32 = 0x4000_0000;

// The `libc` crate lacks these. They are the same on every architecture.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;

// Offsets in `seccomp_data`. That of an argument is of its lower half.
const NUMBER_AT: u32 = 0;
const ARCHITECTURE_AT: u32 = 4;
const ARGUMENTS_AT: u32 = 16;

const TO_WARDEN: u32 = libc::SECCOMP_RET_USER_NOTIF;
/// Programs take this for an older kernel, and use another call.
const ABSENT: u32 = libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32;
/// Programs take this for a plainer file system, and do without.
const UNSUPPORTED: u32 = libc::SECCOMP_RET_ERRNO | libc::EOPNOTSUPP as u32;
const FORBIDDEN: u32 = libc::SECCOMP_RET_ERRNO | libc::EPERM as u32;

#[derive(Clone, Copy)]
enum When {
    Always,
    HasBits { argument: u32, bits: u32 },
    Equals { argument: u32, value: u32 },
}

struct Rule {
    calls: &'static [c_long],
    when: When,
    then: u32,
}

#[rustfmt::skip]
const RULES: &[Rule] = &[
    Rule { calls: &[libc::SYS_openat], when: When::HasBits { argument: 2, bits: CHANGING_FLAGS }, then: TO_WARDEN },
    #[cfg(target_arch = "x86_64")]
    Rule { calls: &[libc::SYS_open], when: When::HasBits { argument: 1, bits: CHANGING_FLAGS }, then: TO_WARDEN },
    #[cfg(target_arch = "x86_64")]
    Rule { when: When::Always, then: TO_WARDEN, calls: &[
        libc::SYS_creat, libc::SYS_mkdir, libc::SYS_mknod, libc::SYS_unlink, libc::SYS_rmdir, libc::SYS_rename,
        libc::SYS_link, libc::SYS_symlink, libc::SYS_chmod, libc::SYS_utime, libc::SYS_utimes, libc::SYS_futimesat,
    ] },
    Rule { when: When::Always, then: TO_WARDEN, calls: &[
        libc::SYS_mkdirat, libc::SYS_mknodat, libc::SYS_unlinkat, RENAME_AT, libc::SYS_renameat2, libc::SYS_linkat,
        libc::SYS_symlinkat, libc::SYS_truncate, libc::SYS_socket, libc::SYS_socketpair, libc::SYS_bind,
        libc::SYS_listen, libc::SYS_connect, libc::SYS_fchmod, libc::SYS_fchmodat, libc::SYS_utimensat,
    ] },
    // An access list is one of these attributes, and sets the mode.
    Rule { when: When::Always, then: UNSUPPORTED, calls: &[
        libc::SYS_setxattr, libc::SYS_lsetxattr, libc::SYS_fsetxattr, libc::SYS_removexattr, libc::SYS_lremovexattr,
        libc::SYS_fremovexattr,
    ] },
    Rule { calls: &[FCHMODAT2, SETXATTRAT, REMOVEXATTRAT], when: When::Always, then: ABSENT },
    // The command's process group has members outside.
    Rule { calls: &[libc::SYS_kill], when: When::Equals { argument: 0, value: 0 }, then: TO_WARDEN },
    // These do what the calls above do, where no filter sees it.
    Rule { calls: &[libc::SYS_openat2, libc::SYS_io_uring_setup], when: When::Always, then: ABSENT },
    Rule { calls: &[libc::SYS_sendmsg], when: When::HasBits { argument: 2, bits: FAST_OPEN }, then: FORBIDDEN },
    Rule { calls: &[libc::SYS_sendto, libc::SYS_sendmmsg], when: When::HasBits { argument: 3, bits: FAST_OPEN }, then: FORBIDDEN },
    // The kernel's keyrings hold the user's logins.
    Rule { calls: &[libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key], when: When::Always, then: ABSENT },
    // These type into the user's terminal.
    Rule { calls: &[libc::SYS_ioctl], when: When::Equals { argument: 1, value: libc::TIOCSTI as u32 }, then: FORBIDDEN },
    Rule { calls: &[libc::SYS_ioctl], when: When::Equals { argument: 1, value: libc::TIOCLINUX as u32 }, then: FORBIDDEN },
];

#[cfg(target_arch = "x86_64")]
pub const RENAME_AT: c_long = libc::SYS_renameat;
/// The `libc` crate lacks it there.
#[cfg(target_arch = "aarch64")]
pub const RENAME_AT: c_long = 38;

/// No kept compiler of filters can hand a call to another process, so this is the program itself.
pub fn program() -> Vec<sock_filter> {
    let mut program = vec![
        load(ARCHITECTURE_AT),
        skip_if(libc::BPF_JEQ, ARCHITECTURE, 1),
        give(ABSENT),
        load(NUMBER_AT),
        skip_unless(libc::BPF_JGE, OTHER_CALLS, 1),
        give(ABSENT),
    ];
    for Rule { calls, when, then } in RULES {
        let body = match *when {
            When::Always => vec![give(*then)],
            When::HasBits { argument, bits } => on_argument(argument, skip_unless(libc::BPF_JSET, bits, 1), *then),
            When::Equals { argument, value } => on_argument(argument, skip_unless(libc::BPF_JEQ, value, 1), *then),
        };
        for call in *calls {
            program.push(skip_unless(libc::BPF_JEQ, *call as u32, body.len() as u8));
            program.extend(&body);
        }
    }
    program.push(give(libc::SECCOMP_RET_ALLOW));
    program
}

/// Afterwards the call's number is loaded again, for the next rule.
fn on_argument(argument: u32, test: sock_filter, then: u32) -> Vec<sock_filter> {
    vec![load(ARGUMENTS_AT + argument * size_of::<u64>() as u32), test, give(then), load(NUMBER_AT)]
}

fn load(offset: u32) -> sock_filter {
    sock_filter { code: (libc::BPF_LD | libc::BPF_W | libc::BPF_ABS) as u16, jt: 0, jf: 0, k: offset }
}

fn skip_if(test: u32, value: u32, count: u8) -> sock_filter {
    sock_filter { code: (libc::BPF_JMP | test | libc::BPF_K) as u16, jt: count, jf: 0, k: value }
}

fn skip_unless(test: u32, value: u32, count: u8) -> sock_filter {
    sock_filter { jt: 0, jf: count, ..skip_if(test, value, 0) }
}

fn give(action: u32) -> sock_filter {
    sock_filter { code: (libc::BPF_RET | libc::BPF_K) as u16, jt: 0, jf: 0, k: action }
}
