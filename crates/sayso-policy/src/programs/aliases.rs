//! Well-known other spellings of a command, which rules and commands both lose before they are compared.

use super::arg::Arg;
use super::invocation::Invocation;
use super::split::system_name;

/// Another name for a program.
#[rustfmt::skip]
const PROGRAMS: &[(&str, &str)] = &[
    ("aws-cdk", "cdk"), ("firebase-tools", "firebase"), ("flyctl", "fly"), ("gawk", "awk"), ("gmake", "make"),
    ("gradlew", "gradle"), ("gsed", "sed"), ("gtar", "tar"), ("mariadb", "mysql"), ("mvnw", "mvn"),
    ("netlify-cli", "netlify"), ("nodejs", "node"), ("ntl", "netlify"), ("py.test", "pytest"), ("sls", "serverless"),
    ("vc", "vercel"), ("grm", "rm"), ("gfind", "find"), ("django", "django-admin"),
];

/// These are installed under their version too, as `pip3` and `python3.12` are.
const VERSIONED: &[&str] = &["pip", "python", "pypy", "ruby", "perl", "php", "lua"];

/// Other words for the start of a command.
#[rustfmt::skip]
const COMMANDS: &[(&[&str], &[&str])] = &[
    (&["dotnet-ef"], &["dotnet", "ef"]),
    (&["docker-compose"], &["docker", "compose"]),
    (&["podman-compose"], &["podman", "compose"]),
    (&["docker", "container", "exec"], &["docker", "exec"]),
    (&["docker", "container", "kill"], &["docker", "kill"]),
    (&["docker", "container", "remove"], &["docker", "rm"]),
    (&["docker", "container", "rm"], &["docker", "rm"]),
    (&["docker", "container", "run"], &["docker", "run"]),
    (&["docker", "container", "stop"], &["docker", "stop"]),
    (&["docker", "image", "push"], &["docker", "push"]),
    (&["docker", "image", "remove"], &["docker", "rmi"]),
    (&["docker", "image", "rm"], &["docker", "rmi"]),
];

/// Programs that do the same work as one another. Only refusals take one for another.
#[rustfmt::skip]
const TWINS: &[&[&str]] = &[
    &["apt", "apt-get"], &["docker", "podman", "nerdctl"], &["kubectl", "oc"], &["terraform", "tofu", "terragrunt"],
    &["rails", "rake"], &["django-admin", "manage.py"],
];

/// The usual name of a program that is given in lower case and without its folder.
pub(crate) fn usual_name(program: &str) -> &str {
    let versionless = without_version(program);
    if VERSIONED.contains(&versionless) {
        return versionless;
    }
    PROGRAMS.iter().find(|(other, _)| *other == program).map_or(program, |(_, usual)| usual)
}

/// `python3.12` is `python`.
pub(crate) fn without_version(program: &str) -> &str {
    program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

/// The name that a program shares with its twins.
pub(crate) fn family_name(program: &str) -> &str {
    TWINS.iter().find(|twins| twins.contains(&program)).map_or(program, |twins| twins[0])
}

/// The command in its usual spelling. `None` if it has that already.
pub(crate) fn respelled(args: &[Arg]) -> Option<Vec<Arg>> {
    let (first, rest) = args.split_first()?;
    let written = system_name(first.literal()?)?;
    let program = usual_name(written);
    for (other, usual) in COMMANDS {
        if let Some((its_program, its_words)) = other.split_first()
            && *its_program == program
            && starts_with(rest, its_words)
        {
            let usual = usual.iter().map(|word| Arg::known(*word));
            return Some(usual.chain(rest[its_words.len()..].iter().cloned()).collect());
        }
    }
    if program == "python"
        && let Some(usual) = with_module_apart(args)
    {
        return Some(usual);
    }
    let flags = if program == "tar" { rest.first().and_then(dashed_tar_flags) } else { None };
    if program == written && flags.is_none() {
        return None;
    }
    let mut usual = args.to_vec();
    usual[0] = Arg::known(program);
    if let Some(flags) = flags {
        usual[1] = Arg::known(flags);
    }
    Some(usual)
}

fn starts_with(args: &[Arg], words: &[&str]) -> bool {
    args.len() >= words.len() && args.iter().zip(words).all(|(arg, word)| arg.literal() == Some(word))
}

/// `python -mpip` is `python -m pip`.
fn with_module_apart(args: &[Arg]) -> Option<Vec<Arg>> {
    let call = Invocation::parse(args);
    let flag = call.own_flags().find(|flag| flag.is_among("-m") && flag.words.len() == 1)?;
    let module = flag.value.as_ref()?.literal()?;
    let flags = args[flag.words.start].text.strip_suffix(module)?;
    let mut usual = args.to_vec();
    usual[0] = Arg::known("python");
    usual.splice(flag.words.clone(), [Arg::known(flags), Arg::known(module)]);
    Some(usual)
}

/// `tar cfz FILE` is `tar -czf FILE`.
fn dashed_tar_flags(first: &Arg) -> Option<String> {
    let letters = first.literal().filter(|word| word.chars().all(|letter| "ctxzjJvfph".contains(letter)))?;
    let file_flag = if letters.contains('f') { "f" } else { "" };
    Some(format!("-{}{file_flag}", letters.replace('f', "")))
}
