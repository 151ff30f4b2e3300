//! Which file's group a rule with `by` gets, and what makes such a file broken.
#![cfg(test)]

use sayso_policy::{Basis, Call, Decision, Glossary, Judge, Mode, Place, Policy, Quorum, Verdict};

const RULE: &str = "ask = [{ rule = 'Bash(deploy *)', by = 'ops' }]\n";

fn key(letter: char) -> String {
    nkeys::KeyPair::new_from_raw(nkeys::KeyPairType::User, [letter as u8; 32]).unwrap().public_key()
}

fn ops(letter: char) -> String {
    format!("[approvers]\nops = ['{}']\n", key(letter))
}

fn parse(text: &str) -> Policy {
    Policy::parse("p", text, Glossary::empty())
}

fn decide(policies: &[&Policy]) -> Decision {
    let folder = tempfile::tempdir().unwrap();
    let place = Place::new(folder.path(), "/home/dev".as_ref());
    Judge { place: &place, policies, mode: Mode::default() }.decide(&Call::shell("deploy now"), folder.path())
}

fn keys(policies: &[&Policy]) -> Vec<String> {
    let [quorum] = &decide(policies).quorums[..] else { panic!("not one quorum") };
    quorum.approvers.iter().map(|approver| approver.key.clone()).collect()
}

#[test]
fn the_first_file_that_counts_gives_the_whole_group() {
    let rule = parse(RULE);
    let users = parse(&ops('B'));
    let projects = parse(&ops('C'));
    assert_eq!(keys(&[&rule, &projects]), [key('C')]);
    assert_eq!(keys(&[&users, &rule, &projects]), [key('B')]);
    assert_eq!(keys(&[&users, &rule, &parse(&ops('A')).into_admins()]), [key('A')]);
    assert!(keys(&[&parse("oops"), &rule, &projects]).is_empty(), "the broken file may have had the group");
}

#[test]
fn an_untrusted_file_brings_its_rule_but_not_its_group() {
    let untrusted = parse(&format!("{RULE}{}", ops('C'))).without_allows();
    assert!(keys(&[&untrusted]).is_empty());
    assert_eq!(decide(&[&untrusted]).basis, Basis::AskRule);
}

#[test]
fn an_administrators_rule_takes_no_other_files_group() {
    let users = parse(&format!("{RULE}{}", ops('B')));
    let decision = decide(&[&parse(RULE).into_admins(), &users]);
    assert_eq!(decision.verdict, Verdict::Deny);
    assert!(decision.reason.contains("no group ops in the administrator's files"), "{}", decision.reason);
}

#[test]
fn a_faulty_rule_or_group_is_named_and_nobody_can_approve() {
    let entry = |more: &str| format!("ask = [{{ rule = 'Bash(deploy *)', {more} }}]\n{}", ops('A'));
    let group = |entries: &str| format!("{RULE}[approvers]\nops = {entries}");
    let seed = format!("SU{}", "Q".repeat(56));
    let one_person = format!("['{} ann', '{} Ann']", key('A'), key('B'));
    for (text, wanted) in [
        (entry("by = 'ops'").replace("ask", "allow"), "p:1: `by` goes only with an ask rule"),
        (entry("by = 'ops'").replace("ask", "deny"), "p:1: `by` goes only with an ask rule"),
        (entry("approvals = 2"), "p:1: `approvals` needs a group"),
        (entry("by = 'ops', approvals = 0"), "p:1: `approvals` must be 1 or more"),
        (entry("by = 'opps'"), "p:1: there is no group opps"),
        (entry("by = 'ops', approvals = 2"), "p:1: `approvals` is 2, and ops has only 1"),
        (entry("by = 'ops'").replace("*)", "*"), "is not a rule"),
        (entry("by 'ops'"), "p:1: "),
        (group(&one_person).replace("'ops'", "'ops', approvals = 2"), "ops has only 1"),
        (entry("by = 'ops', approvers = 2"), "p:1: unknown field `approvers`"),
        (format!("{}{RULE}", ops('A')), "p:3: `ask` stands among the groups. Move it above"),
        (format!("{RULE}{}deny = ['Bash(rm *)']", ops('A')), "p:4: `deny` stands among the groups"),
        (group(&format!("['{}{}']", &key('A')[..50], &key('B')[50..])), "p:3: that key is mistyped"),
        (group("['alice']"), "p:3: an approver starts with a key"),
        (group(&format!("['{seed}']")), "p:3: that is a private key"),
        (group(&format!("'{seed}'")), "(a private key)"),
    ] {
        let decision = decide(&[&parse(&text)]);
        assert_eq!(decision.basis, Basis::BrokenPolicy, "{text}");
        assert!(decision.reason.contains(wanted), "{}", decision.reason);
        assert!(!decision.reason.contains(&seed), "{}", decision.reason);
        assert!(Quorum::obstacle(&decision.quorums).is_some(), "{text}");
    }
}

#[test]
fn another_broken_file_neither_hides_a_rule_nor_brings_one() {
    let broken = parse("deny = [{ rule = 'Bash(npm *)', reason = 'Banned by us' }");
    assert!(decide(&[&broken]).quorums.is_empty());
    assert_eq!(keys(&[&parse(&format!("{RULE}{}", ops('A'))), &broken]), [key('A')]);
}

#[test]
fn only_a_key_in_a_broken_file_is_a_sign_of_a_rule_that_needs_others() {
    for text in [
        "allow = ['Bash(sort_by:*)'",
        "allow = ['Bash(codex --approvals *)'",
        "allow = ['Edit(approvers.md)'",
        "allow = ['Bash(ls)' # needs no approvals",
        "deny = [{ rule = 'Bash(npm *)', reason = \"Replaced by 'pnpm'\" }",
    ] {
        assert!(decide(&[&parse(text)]).quorums.is_empty(), "{text}");
    }
    for text in [
        "ask = [{ rule = 'Bash(deploy *)' by = 'ops' }]",
        "ask = [{ rule = 'Bash(deploy *)', \"by\": 'ops' }]",
        "[[ask]]\nby = ops",
        "[approvers",
        "approvers.ops = [",
    ] {
        assert!(Quorum::obstacle(&decide(&[&parse(text)]).quorums).is_some(), "{text}");
    }
}
