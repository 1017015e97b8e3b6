#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    restride_fuzz::read_rules(text);
});
