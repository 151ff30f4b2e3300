//! The words for where a request waits and who must approve it, and the answers that follow from that.

use std::collections::HashSet;
use std::sync::Arc;

use sayso_common::one_line;
use sayso_gate::{Machine, Outcome, Reach, Request};
use sayso_policy::{Approver, Quorum};
use sayso_wire::view::Answers;

use super::reasons::listed;

/// Where a request waits that has no machine, for a list that has others too.
pub const HERE: &str = "on this machine";

/// The words for a member end in a part of their key, which must not be cut off.
const MACHINE_WIDTH: usize = 120;
const NAME_WIDTH: usize = 60;
const KEY_WIDTH: usize = 9;
const REASON_WIDTH: usize = 200;
const MOST_NAMED_GROUPS: usize = 8;
const MOST_NAMED_APPROVERS: usize = 8;

/// Such as `on box`. Show it where no text of a request can stand.
pub fn machine(request: &Request) -> Option<String> {
    let Machine { name, reach } = request.machine.as_ref()?;
    let name = one_line(name, MACHINE_WIDTH);
    Some(match reach {
        Reach::Link => format!("on {name}"),
        Reach::Team => format!("from the team: {name}"),
    })
}

pub fn share_a_machine(requests: &[Arc<Request>]) -> bool {
    requests.iter().all(|request| request.machine == requests[0].machine)
}

/// The same as [`machine`] for requests that share one. Otherwise it says how many they have.
pub fn machines<'a>(requests: impl IntoIterator<Item = &'a Request>) -> Option<String> {
    let distinct: HashSet<Option<String>> = requests.into_iter().map(machine).collect();
    match distinct.len() {
        0 | 1 => distinct.into_iter().next().flatten(),
        count => Some(format!("on {count} machines")),
    }
}

/// Whether it is another member's.
pub fn is_teams(request: &Request) -> bool {
    request.machine.as_ref().is_some_and(|machine| machine.reach == Reach::Team)
}

pub fn answers(request: &Request) -> Answers {
    if is_teams(request) {
        Answers::YesOrNo
    } else if request.decision.quorums.is_empty() {
        Answers::Any
    } else {
        Answers::OnlyNo
    }
}

/// Such as `2 of ops and 1 of dba`. `None` if it goes to no group.
pub fn quorums(request: &Request) -> Option<String> {
    joined(request, share)
}

/// Who is asked besides or instead of the person, in a sentence or two.
pub fn needs(request: &Request) -> Option<String> {
    match answers(request) {
        Answers::Any => {
            let group = one_line(&request.also_asks.as_ref()?.group, NAME_WIDTH);
            Some(format!("The group {group} is asked too. The first answer counts."))
        }
        Answers::YesOrNo => Some(format!("It needs {}. One rejection ends it.", quorums(request)?)),
        Answers::OnlyNo => {
            let groups = joined(request, |quorum| share_with_names(quorum, &request.context.own_keys))?;
            Some(format!("It needs {groups}. It is your own, so you can only reject it."))
        }
    }
}

fn joined(request: &Request, words: impl Fn(&Quorum) -> String) -> Option<String> {
    let mut shares: Vec<String> = request.quorums().take(MOST_NAMED_GROUPS).map(words).collect();
    if request.quorums().count() > MOST_NAMED_GROUPS {
        shares.push("more".to_owned());
    }
    (!shares.is_empty()).then(|| shares.join(" and "))
}

fn share(quorum: &Quorum) -> String {
    format!("{} of {}", quorum.approvals, one_line(&quorum.group, NAME_WIDTH))
}

fn share_with_names(quorum: &Quorum, own_keys: &[String]) -> String {
    let mut seen = HashSet::new();
    let mut names = Vec::new();
    for name in quorum.approvers.iter().filter(|approver| !own_keys.contains(&approver.key)).map(name_of) {
        if seen.insert(name.clone()) {
            names.push(name);
        }
    }
    if names.is_empty() {
        return share(quorum);
    }
    format!("{} ({})", share(quorum), listed(&names, MOST_NAMED_APPROVERS))
}

/// Their name, or else the start of their key.
pub fn name_of(approver: &Approver) -> String {
    match &approver.name {
        Some(name) => one_line(name, NAME_WIDTH),
        None => one_line(&approver.key, KEY_WIDTH),
    }
}

/// Whom a request waits for once the person's approval is counted, such as `others (1 more approval)`.
pub fn awaited(counted: &Outcome) -> String {
    if counted.reason.is_empty() {
        return "others".to_owned();
    }
    format!("others ({})", one_line(&counted.reason, REASON_WIDTH))
}

/// What to say of a far request that has left because its gate cannot be heard. For all we know it still waits.
pub fn out_of_reach(request: &Request, outcome: &Outcome) -> Option<String> {
    let is_lost = request.machine.is_some() && outcome.out_of_reach;
    is_lost.then(|| format!("out of reach: {}", one_line(&outcome.reason, REASON_WIDTH)))
}
