cargo init --name app
echo 'greet = "1"' >> Cargo.toml
cat > src/main.rs <<'END'
fn main() {
    println!("{}", greet::TEXT);
}

#[test]
fn greets() {
    assert!(greet::TEXT.starts_with("hello"));
}
END
cargo run
cargo test
cargo clean
