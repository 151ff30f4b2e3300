//! Random changes, and their undoing.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

const PATHS: &[&str] = &["a", "b", "d", "d/a", "d/e", "d/e/a", "d.x", "é 1"];

#[derive(Debug, Clone)]
enum Act {
    Write(&'static str, Vec<u8>),
    MakeFolder(&'static str),
    Link(&'static str, &'static str),
    Remove(&'static str),
    Rename(&'static str, &'static str),
    SetMode(&'static str, u32),
}

fn act() -> impl Strategy<Value = Act> {
    let path = || select(PATHS);
    prop_oneof![
        3 => (path(), prop::collection::vec(any::<u8>(), 0..4)).prop_map(|(path, bytes)| Act::Write(path, bytes)),
        2 => path().prop_map(Act::MakeFolder),
        1 => (path(), path()).prop_map(|(to, path)| Act::Link(to, path)),
        1 => path().prop_map(Act::Remove),
        2 => (path(), path()).prop_map(|(from, to)| Act::Rename(from, to)),
        1 => (path(), select(&[0o700, 0o755, 0o775, 0o711][..])).prop_map(|(path, mode)| Act::SetMode(path, mode)),
    ]
}

/// Many fail, as where a folder is missing, and then change nothing.
fn carry_out(act: &Act, work: &Path) {
    let _ = match act {
        Act::Write(path, bytes) => std::fs::write(work.join(path), bytes),
        Act::MakeFolder(path) => std::fs::create_dir_all(work.join(path)),
        Act::Link(to, path) => symlink(to, work.join(path)),
        Act::Remove(path) => {
            std::fs::remove_file(work.join(path)).or_else(|_| std::fs::remove_dir_all(work.join(path)))
        }
        Act::Rename(from, to) => std::fs::rename(work.join(from), work.join(to)),
        Act::SetMode(path, mode) => std::fs::set_permissions(work.join(path), PermissionsExt::from_mode(*mode)),
    };
}

fn config() -> ProptestConfig {
    let mut config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
        config.cases = 100;
    }
    config
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_calls_are_undone_to_the_same_tree(
        at_first in prop::collection::vec(act(), 0..12),
        calls in prop::collection::vec(prop::collection::vec(act(), 1..6), 1..6),
        restarts: bool,
        ignored in select(&["", "a", "d", "*"][..]),
    ) {
        let mut rig = Rig::new();
        rig.restart(Limits::default());
        std::fs::write(rig.work.join(".gitignore"), ignored).unwrap();
        for act in &at_first {
            carry_out(act, &rig.work);
        }
        let mut trees = Vec::new();
        for (number, acts) in calls.iter().enumerate() {
            trees.push(rig.files());
            rig.begin(&number.to_string());
            for act in acts {
                carry_out(act, &rig.work);
            }
            rig.end(&number.to_string(), &Writer::Unwatched);
        }
        if restarts {
            rig.restart(Limits::default());
        }
        for step in rig.steps() {
            rig.undo(&step.id).unwrap();
            prop_assert_eq!(&rig.files(), &trees[step.id.parse::<usize>().unwrap()]);
        }
        prop_assert_eq!(&rig.files(), &trees[0]);
    }
}
