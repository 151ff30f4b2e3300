//! Where programs take a password that no name gives away. Flags such as `--password` need no line here.

/// How a program is given a secret.
#[derive(Clone, Copy)]
pub(super) enum Takes {
    /// As this flag's value, in the same word or the next. A short flag may end a bundle, as in `-rP`.
    Flag(&'static str),
    /// In the same word as this flag only. Alone, the flag makes the program ask.
    Attached(&'static str),
    /// As `NAME:PASSWORD` after this flag, with this sign between the two.
    User(&'static str, char),
    /// As `NAME=VALUE; …` after this flag.
    Cookies(&'static str),
    /// So many operands after this word, or after the program if the word is empty.
    Operand(&'static str, usize),
    /// As the last word, if this flag is given.
    LastWith(&'static str),
    /// As `NAME/PASSWORD@DATABASE`.
    OracleLogin,
    /// As each `NAME=VALUE`, if the command stores something.
    Pairs,
    /// On its input.
    Input,
    /// On its input, if this flag is given.
    InputWith(&'static str),
}

use Takes::{Attached, Cookies, Flag, Input, InputWith, LastWith, Operand, OracleLogin, Pairs, User};

/// By a program's name, or by a subcommand that many programs share.
pub(super) fn takes(word: &str) -> &'static [Takes] {
    match word {
        "curl" => &[
            User("-u", ':'),
            User("--user", ':'),
            User("-U", ':'),
            User("--proxy-user", ':'),
            User("-E", ':'),
            User("--cert", ':'),
            Cookies("-b"),
        ],
        "http" | "https" | "xh" => &[User("-a", ':')],
        "etcdctl" => &[User("--user", ':')],
        "lftp" => &[User("-u", ',')],
        "smbclient" | "rpcclient" | "smbget" => &[User("-U", '%'), User("--user", '%')],
        "mysql" | "mysqldump" | "mysqlimport" | "mysqlcheck" | "mysqlshow" | "mysqlbinlog" | "mysqlpump"
        | "mysqlsh" | "mariadb" | "mariadb-dump" | "7z" | "7za" | "7zz" | "rar" | "unrar" => &[Attached("-p")],
        "mysqladmin" | "mariadb-admin" => &[Attached("-p"), Operand("password", 1)],
        "mongo" | "mongosh" | "mongodump" | "mongorestore" | "mongoexport" | "mongoimport" | "cqlsh"
        | "cypher-shell" | "sshpass" | "twine" | "useradd" | "usermod" | "mycli" | "ncftp" | "unlock-keychain"
        | "create-keychain" => &[Flag("-p")],
        "sqlcmd" | "bcp" | "osql" | "tsql" | "ipmitool" | "mosquitto_pub" | "mosquitto_sub" | "zip" | "unzip" => {
            &[Flag("-P")]
        }
        "redis-cli" | "valkey-cli" | "redis-benchmark" => &[Flag("-a"), Operand("AUTH", 1), Operand("auth", 1)],
        "sqlplus" | "expdp" | "impdp" | "rman" => &[OracleLogin],
        "ldapsearch"
        | "ldapadd"
        | "ldapmodify"
        | "ldapdelete"
        | "ldapwhoami"
        | "add-generic-password"
        | "add-internet-password" => &[Flag("-w")],
        "ldappasswd" => &[Flag("-w"), Flag("-s"), Flag("-a")],
        "snmpwalk" | "snmpget" | "snmpset" => &[Flag("-c"), Flag("-A"), Flag("-X")],
        "openssl" => &[Flag("-k"), Flag("-K"), Flag("-hmac"), Operand("passwd", 1)],
        "ssh-keygen" => &[Flag("-N"), Flag("-P")],
        "nuget" => &[Flag("-k"), Operand("setApiKey", 1)],
        "put-parameter" => &[Flag("--value")],
        "htpasswd" | "mosquitto_passwd" => &[LastWith("-b"), InputWith("-i")],
        "rabbitmqctl" => &[Operand("add_user", 2), Operand("change_password", 2), Operand("authenticate_user", 2)],
        // `machine` starts an entry of `.netrc`.
        "nmcli" | "machine" => &[Operand("password", 1)],
        "xfreerdp" => &[Attached("/p:")],
        "mc" => &[Operand("set", 4)],
        "wpa_passphrase" => &[Operand("", 2)],
        "ConvertTo-SecureString" | "mkpasswd" => &[Operand("", 1)],
        "cargo" => &[Operand("login", 1)],
        "vault" => &[Operand("login", 1), Operand("unseal", 1), Pairs],
        "login" => &[Flag("-p"), Input],
        "secret" | "secrets" | "secretsmanager" => {
            &[Flag("--body"), Flag("-b"), Flag("--value"), Flag("--secret-string"), Pairs, Input]
        }
        "sudo" => &[InputWith("-S")],
        "passwd" | "chpasswd" | "smbpasswd" | "kinit" | "cryptsetup" | "vncpasswd" | "su" => &[Input],
        _ => &[],
    }
}

pub(super) fn is_known(word: &str) -> bool {
    !takes(word).is_empty()
}

/// Whether a text with this word is worth parsing. The everyday `cargo` takes a secret only after `login`, which is.
pub(super) fn hints_at_secret(word: &str) -> bool {
    (is_known(word) && word != "cargo") || reads_input(word) || word == "base64"
}

/// Whether this flag has any program read a secret from its input, as `--password-stdin` does.
pub(super) fn reads_input(flag: &str) -> bool {
    if !flag.starts_with('-') {
        return false;
    }
    let is_of_secret = ["pass", "token", "key", "secret"].iter().any(|word| flag.contains(word));
    let is_of_input = flag.contains("stdin") || flag.contains("-fd") || flag.starts_with("--with-");
    is_of_secret && is_of_input
}
