//! No answer counts but an approver's own, to the very request that was shown.

use nkeys::KeyPair;
use serde_json::json;

use super::stranger::{Seen, Stranger, signed};
use super::{Job, gate, key_of, put, question, require, shown_to, status, wait_until_sent};
use crate::support::nats::Nats;
use crate::support::{Sandbox, assert_contains, column, string, wait_until};

/// A gate with a request that waits for some of three approvers, whose keys the test holds.
struct Scene {
    job: Job,
    asker: Sandbox,
    seen: Seen,
    ann: KeyPair,
    bob: KeyPair,
    referee: KeyPair,
    stranger: Stranger,
    nats: Nats,
}

impl Scene {
    fn needing(approvals: usize) -> Option<Self> {
        let nats = Nats::start()?;
        let asker = gate(&nats);
        let [ann, bob, referee] = [(); 3].map(|()| KeyPair::new_user());
        require(&asker, approvals, &[ann.public_key(), bob.public_key(), referee.public_key(), key_of(&asker)]);
        let job = Job::deploy(&asker);
        let stranger = Stranger::on(&nats);
        let seen = stranger.request(&ann.public_key(), &key_of(&asker));
        Some(Self { job, asker, seen, ann, bob, referee, stranger, nats })
    }

    fn send_as_ann(&self, message: Vec<u8>) {
        self.stranger.answer(&self.seen.asker, &self.ann.public_key(), message);
    }

    /// Answers are counted in order, so a last, true rejection ends the request only if none before it did.
    #[track_caller]
    fn assert_nothing_counted(self) {
        let mut ballot = self.seen.ballot(false);
        ballot["feedback"] = json!("the last word");
        self.stranger.answer(&self.seen.asker, &self.referee.public_key(), signed("ballot", &ballot, &self.referee));
        assert_contains(&self.job.refusal(), "the last word");
        assert!(!self.asker.path("deployed").exists());
    }
}

#[test]
fn an_approvers_signed_answer_counts() {
    let Some(scene) = Scene::needing(1) else { return };
    scene.stranger.vote(&scene.seen, true, &scene.ann);
    scene.job.runs();
}

#[test]
fn a_forged_answer_does_not() {
    let Some(scene) = Scene::needing(1) else { return };
    let outsider = KeyPair::new_user();
    let ballot = scene.seen.ballot(true);
    scene.stranger.vote(&scene.seen, true, &outsider);
    scene.send_as_ann(signed("ballot", &ballot, &outsider));
    scene.send_as_ann(signed("ballot", &ballot, &scene.bob));
    scene.send_as_ann(signed("news", &ballot, &scene.ann));
    scene.send_as_ann(format!("{}\n{ballot}", "0".repeat(128)).into_bytes());
    scene.send_as_ann(ballot.to_string().into_bytes());
    scene.assert_nothing_counted();
}

#[test]
fn an_altered_answer_does_not() {
    let Some(scene) = Scene::needing(1) else { return };
    let rejection = String::from_utf8(signed("ballot", &scene.seen.ballot(false), &scene.ann)).unwrap();
    scene.send_as_ann(rejection.replace("false", "true").into_bytes());
    let approval = String::from_utf8(signed("ballot", &scene.seen.ballot(true), &scene.ann)).unwrap();
    scene.send_as_ann(approval.replace("null", "\"and push too\"").into_bytes());
    scene.assert_nothing_counted();
}

#[test]
fn an_answer_to_another_text_gate_or_id_does_not() {
    let Some(scene) = Scene::needing(1) else { return };
    for (field, other) in [("digest", "ab".repeat(32)), ("asker", scene.bob.public_key()), ("request_id", "x".into())] {
        let mut ballot = scene.seen.ballot(true);
        ballot[field] = json!(other);
        scene.send_as_ann(signed("ballot", &ballot, &scene.ann));
    }
    scene.assert_nothing_counted();
}

#[test]
fn an_answer_replayed_to_the_same_call_again_does_not() {
    let Some(mut scene) = Scene::needing(1) else { return };
    let approval = signed("ballot", &scene.seen.ballot(true), &scene.ann);
    scene.send_as_ann(approval.clone());
    let first = scene.seen.digest.clone();
    scene.job.runs();
    std::fs::remove_file(scene.asker.path("deployed")).unwrap();
    scene.job = Job::deploy(&scene.asker);
    wait_until(|| {
        scene.seen = scene.stranger.request(&scene.ann.public_key(), &scene.seen.asker);
        scene.seen.digest != first
    });
    scene.send_as_ann(approval);
    scene.assert_nothing_counted();
}

#[test]
fn an_answer_to_an_earlier_request_with_the_same_id_does_not() {
    let Some(nats) = Nats::start() else { return };
    let asker = gate(&nats);
    let [ann, bob] = [(); 2].map(|()| KeyPair::new_user());
    require(&asker, 2, &[ann.public_key(), bob.public_key()]);
    let stranger = Stranger::on(&nats);
    let questions = [question(&asker, "touch deployed")];
    let put_question = || {
        let stream = put(&asker, &questions);
        wait_until_sent(&asker, 1);
        (stream, stranger.request(&ann.public_key(), &key_of(&asker)))
    };
    let approvers = || status(&asker)["waiting"][0]["approved_by"].clone();
    let (_asking, earlier) = put_question();
    stranger.vote(&earlier, true, &ann);
    wait_until(|| approvers()[0]["name"] == "p1");

    // Only a gate that has lost its store takes an id twice.
    asker.ok(&["daemon", "stop"]);
    std::fs::remove_file(asker.store()).unwrap();
    let (_asking, later) = put_question();
    stranger.vote(&earlier, true, &ann);
    stranger.vote(&later, true, &bob);
    wait_until(|| approvers()[0]["name"] == "p2");
}

#[test]
fn a_repeated_answer_counts_once() {
    let Some(scene) = Scene::needing(2) else { return };
    let approval = signed("ballot", &scene.seen.ballot(true), &scene.ann);
    scene.send_as_ann(approval.clone());
    scene.send_as_ann(approval.clone());
    scene.stranger.answer(&scene.seen.asker, &scene.bob.public_key(), approval);
    scene.stranger.vote(&scene.seen, true, &scene.ann);
    scene.assert_nothing_counted();
}

#[test]
fn the_askers_own_answer_does_not() {
    let Some(scene) = Scene::needing(1) else { return };
    let own_key = KeyPair::from_seed(scene.asker.read("~/.local/share/sayso/team.key").trim()).unwrap();
    scene.stranger.vote(&scene.seen, true, &own_key);
    scene.asker.fails(&["approve", &shown_to(&scene.asker)]);
    scene.assert_nothing_counted();
}

#[test]
fn a_removed_approver_is_told_that_the_answer_was_not_counted() {
    let Some(nats) = Nats::start() else { return };
    let [asker, ann, bob] = [(); 3].map(|()| gate(&nats));
    require(&asker, 1, &[key_of(&ann), key_of(&bob)]);
    let job = Job::deploy(&asker);
    let id = shown_to(&ann);
    require(&asker, 1, &[key_of(&bob)]);
    assert_contains(&ann.fails(&["approve", &id]), "your answer was not counted: that key is not among");
    bob.answer(&["reject"]);
    job.refusal();
}

#[test]
fn junk_blocks_no_answer_and_no_request() {
    let Some(scene) = Scene::needing(2) else { return };
    let member = gate(&scene.nats);
    let seed = scene.bob.seed().unwrap();
    member.write("~/.local/share/sayso/team.key", &seed);
    let to_bob = format!("sayso.request.{}.{}", scene.bob.public_key(), scene.seen.asker);
    let altered = String::from_utf8(scene.seen.message.clone()).unwrap().replace("deployed", "harmless");
    assert!(scene.stranger.store(to_bob.clone(), altered.into_bytes()));
    for size in 0..300 {
        assert!(scene.stranger.store(to_bob.clone(), vec![b'\n'; size * 100]));
        scene.send_as_ann(vec![b'\n'; size * 100]);
    }
    let from_ann = format!("sayso.answer.{}.{}", scene.seen.asker, scene.ann.public_key());
    assert!(!scene.stranger.store(from_ann, vec![b' '; 100_000]));
    scene.stranger.vote(&scene.seen, true, &scene.ann);
    assert_contains(string(&member.answer(&["approve"])["description"]), "touch deployed");
    scene.job.runs();
}

#[test]
fn a_member_is_shown_only_what_is_addressed_to_it_and_under_the_key_that_signed() {
    let Some(scene) = Scene::needing(1) else { return };
    let member = gate(&scene.nats);
    assert_eq!(status(&member)["connected"], true);
    let impostor = KeyPair::new_user();
    let mut notice = scene.seen.body.clone();
    scene.stranger.ask(&key_of(&member), &notice, &impostor);

    notice["asked"]["machine"] = json!("ci (UTRUSTED)\u{1b}[2K");
    let request = &mut notice["asked"]["request"];
    request["decision"]["quorums"][0]["approvers"][0]["key"] = json!(key_of(&member));
    request["decision"]["suggested"] = json!(["Bash(*)"]);
    request["machine"] = json!({ "name": "laptop", "reach": "link" });
    scene.stranger.ask(&key_of(&member), &notice, &impostor);

    let shown = member.pending(1).remove(0).to_string();
    assert_contains(&shown, &format!("ciUTRUSTED2K ({:.14})", impostor.public_key()));
    assert!(!shown.contains("Bash(*)"), "{shown}");
    assert!(!shown.contains("laptop"), "{shown}");

    // A short id that was read beside one text never reaches another.
    let own_id = string(&notice["asked"]["request"]["id"]).to_owned();
    notice["asked"]["request"]["ask"]["description"] = json!("Something else");
    scene.stranger.ask(&key_of(&member), &notice, &impostor);
    scene.stranger.ask(&key_of(&member), &notice, &KeyPair::new_user());
    let mut all = member.pending(3);
    all.retain(|request| string(&request["id"]).ends_with(&own_id));
    assert_eq!(column(&all, "description"), ["Run command `touch deployed`"]);
}
