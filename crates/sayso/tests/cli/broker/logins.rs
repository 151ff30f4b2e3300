//! Passwords, tokens, credentials files and certificates.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use nkeys::KeyPair;
use serde_json::{Value, json};

use super::{make_records, member, numbers_in_team_log, wait_for_export};
use crate::support::nats::Nats;
use crate::support::{Sandbox, assert_contains, skip, text, wait_until};

#[track_caller]
fn assert_gets_in(gate: &Sandbox) {
    make_records(gate, 0..1);
    wait_for_export(gate);
    assert_eq!(numbers_in_team_log(gate), [1]);
}

#[test]
fn a_password_gets_in_and_is_never_shown() {
    let Some(nats) = Nats::with("authorization { user: ann, password: \"hunter2/#\" }") else { return };
    let gate = member(&nats.url().replace("//", "//ann:hunter2@"), "");
    gate.ok(&["pending"]);
    wait_until(|| gate.read("~/.local/share/sayso/health.json").contains("refuses this login"));
    let mut said = gate.fails(&["doctor"]);
    assert_contains(&said, "refuses this login");
    said += &gate.read("~/.local/share/sayso/health.json");
    gate.join_team(&nats.url().replace("//", "//ann:hunter2%2F%23@"), "");
    assert_gets_in(&gate);
    said += &text(&gate.run(&["doctor"]).stdout);
    said += &gate.read("~/.local/share/sayso/daemon.log");
    assert!(!said.contains("hunter2"), "{said}");
}

#[test]
fn a_token_gets_in() {
    let Some(nats) = Nats::with("authorization { token: hunter2 }") else { return };
    assert_gets_in(&member(&nats.url().replace("//", "//hunter2@"), ""));
}

fn jwt(issuer: &KeyPair, subject: &KeyPair, mut nats: Value) -> String {
    nats["version"] = json!(2);
    let claims = json!({ "iss": issuer.public_key(), "sub": subject.public_key(), "iat": 1, "nats": nats });
    let parts = [json!({ "typ": "JWT", "alg": "ed25519-nkey" }), claims];
    let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

#[test]
fn a_credentials_file_gets_in() {
    let operator = KeyPair::new_operator();
    let system = KeyPair::new_account();
    let account = KeyPair::new_account();
    let user = KeyPair::new_user();
    let limits = json!({ "subs": -1, "data": -1, "payload": -1, "conn": -1, "disk_storage": -1, "mem_storage": -1 });
    let settings = format!(
        "operator: \"{}\"\nsystem_account: {system_key}\nresolver: MEMORY\n\
         resolver_preload {{ {system_key}: \"{}\", {}: \"{}\" }}",
        jwt(&operator, &operator, json!({ "type": "operator" })),
        jwt(&operator, &system, json!({ "type": "account" })),
        account.public_key(),
        jwt(&operator, &account, json!({ "type": "account", "limits": limits })),
        system_key = system.public_key(),
    );
    let Some(nats) = Nats::with(&settings) else { return };
    let gate = member(&nats.url(), "");
    assert_contains(&gate.fails(&["log", "--team"]), "refuses this login");
    let credentials = format!(
        "-----BEGIN NATS USER JWT-----\n{}\n------END NATS USER JWT------\n\n\
         -----BEGIN USER NKEY SEED-----\n{}\n------END USER NKEY SEED------\n",
        jwt(&account, &user, json!({ "type": "user", "subs": -1, "data": -1, "payload": -1 })),
        user.seed().unwrap(),
    );
    gate.write("~/ann.creds", &credentials);
    gate.join_team(&nats.url(), "credentials = \"~/ann.creds\"");
    assert_gets_in(&gate);
}

/// Writes `NAME.pem` and `NAME.key` beside `config.toml`. False if there is no `openssl`.
fn make_certificate(gate: &Sandbox, name: &str, more: &str) -> bool {
    let words = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -out {name}.pem \
         -keyout {name}.key {more}"
    );
    let mut command = gate.program("openssl", &words.split_whitespace().collect::<Vec<_>>());
    let Ok(output) = command.current_dir(gate.path("~/.config/sayso")).output() else { return false };
    assert!(output.status.success(), "{}", text(&output.stderr));
    true
}

#[test]
fn tls_checks_the_server_and_shows_the_gates_certificate() {
    let gate = member("nats://localhost", "");
    if !make_certificate(&gate, "ca", "") {
        return skip("openssl is not installed");
    }
    let issued = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
    make_certificate(&gate, "server", issued);
    make_certificate(&gate, "gate", issued);
    let settings = format!(
        "tls {{ cert_file: \"{folder}/server.pem\", key_file: \"{folder}/server.key\", ca_file: \"{folder}/ca.pem\", \
         verify: true, timeout: 10 }}",
        folder = gate.path("~/.config/sayso").display()
    );
    let Some(nats) = Nats::with(&settings) else { return };
    let own = "cert_file = \"gate.pem\"\nkey_file = \"~/.config/sayso/gate.key\"";
    gate.join_team(&nats.url(), own);
    assert_contains(&gate.fails(&["log", "--team"]), "UnknownIssuer");
    gate.join_team(&nats.url(), "ca_file = \"ca.pem\"");
    assert_contains(&gate.fails(&["log", "--team"]), "cannot be reached");
    gate.join_team(&nats.url(), &format!("ca_file = \"ca.pem\"\n{own}"));
    assert_gets_in(&gate);
    assert_contains(&text(&gate.run(&["doctor"]).stdout), "answers, over TLS");
}
