mkdir -p greet-1.0.0/src gr/ee crates/greet/1.0.0 ~/.cargo
printf '[package]\nname = "greet"\nversion = "1.0.0"\nedition = "2021"\n' > greet-1.0.0/Cargo.toml
echo 'pub const TEXT: &str = include_str!(concat!(env!("OUT_DIR"), "/text"));' > greet-1.0.0/src/lib.rs
cat > greet-1.0.0/build.rs <<'END'
fn main() {
    std::fs::write(std::env::var("OUT_DIR").unwrap() + "/text", "hello from the registry").unwrap();
}
END
tar czf crates/greet/1.0.0/download greet-1.0.0
sum=$(sha256sum < crates/greet/1.0.0/download | cut -d' ' -f1)
echo '{"name":"greet","vers":"1.0.0","deps":[],"features":{},"yanked":false,"cksum":"'"$sum"'"}' > gr/ee/greet
echo '{"dl":"http://registry.test/crates"}' > config.json
cat > ~/.cargo/config.toml <<'END'
source.crates-io.replace-with = "test"
source.test.registry = "sparse+http://registry.test/"
END
