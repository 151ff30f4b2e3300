//! Checks this gate's place in its team.

use sayso_gate::Home;

use crate::daemon::team::broker::Broker;
use crate::daemon::team::key::Key;
use crate::daemon::team::log::backlog;
use crate::doors::setup::Finding;
use crate::health::{Part, Troubles};
use crate::output::counted;
use crate::settings::Team;

/// Takes out of `troubles` what it says itself.
pub(super) async fn check(team: &Team, home: &Home, troubles: &mut Troubles) -> Vec<Finding> {
    let connection = match Broker::connect(team).await {
        Ok(broker) => reached(&broker, team),
        Err(why) => {
            troubles.remove(&Part::Team);
            Finding::Wrong(format!("{why:#}"))
        }
    };
    let key = match Key::of(home) {
        Ok(key) => Finding::Fine(format!("this gate's key is {}", key.public())),
        Err(why) => Finding::Wrong(format!("{why:#}")),
    };
    let log = match backlog(home) {
        Ok(0) => Finding::Fine("its log has every record of this gate".to_owned()),
        Ok(count) => Finding::Note(format!("its log still lacks {} of this gate", counted(count, "record"))),
        Err(why) => Finding::Wrong(format!("{why:#}")),
    };
    vec![connection, key, log]
}

fn reached(broker: &Broker, team: &Team) -> Finding {
    let server = broker.client.server_info();
    if !server.jetstream && server.cluster.is_none() {
        return Finding::Wrong(format!("the broker at {} has no JetStream. Start it with -js", team.servers));
    }
    let way = if team.needs_tls() || server.tls_required { "over TLS" } else { "without TLS" };
    Finding::Fine(format!("the broker at {} answers, {way}", team.servers))
}
