//! Links the release binary so that it starts fast, since a hook starts before every tool call.
//! `docs/performance.md` says what each step gains.

use std::env::var;
use std::fmt::Write;
use std::path::Path;

const HOT_FUNCTIONS: &str = include_str!("link/hot-functions.txt");

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=SAYSO_PLAIN_LINK");
    // Another linker, such as mold, may not take all this.
    let has_own_linker = var("RUSTC_LINKER").is_ok() || !var("CARGO_ENCODED_RUSTFLAGS")?.is_empty();
    let is_tested_build = var("TARGET")? == "x86_64-unknown-linux-gnu" && var("PROFILE")? == "release";
    if !is_tested_build || has_own_linker || var("SAYSO_PLAIN_LINK").is_ok() {
        return Ok(());
    }
    let script = Path::new(&var("OUT_DIR")?).join("hot.ld");
    std::fs::write(&script, linker_script()?)?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    println!("cargo::rustc-link-arg-bins=-no-pie");
    println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    Ok(())
}

/// Puts the functions that run at start-up side by side, so that few pages are touched.
fn linker_script() -> Result<String, std::fmt::Error> {
    let functions: Vec<(&str, &str)> = HOT_FUNCTIONS.lines().filter_map(|line| line.split_once(' ')).collect();
    let mut script = String::from("SECTIONS { .text.hot : { *crt*.o(.text .text.*)\n");
    for group in functions.chunk_by(|a, b| a.0 == b.0) {
        let sections: String = group.iter().map(|(_, name)| format!(" .text.{name}")).collect();
        match group[0].0 {
            "sayso" => writeln!(script, "*/sayso-*.o({sections})")?,
            library => writeln!(script, "*/lib{library}-*.rlib:*({sections})")?,
        }
    }
    Ok(script + "} } INSERT BEFORE .text;\n")
}
