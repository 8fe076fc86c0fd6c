//! Misuse is refused by `cargo check`, at the user's token. `TRYBUILD=overwrite` renews the expected messages.

#[test]
fn misuse_is_refused() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
