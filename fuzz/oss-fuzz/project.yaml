# Replace the example.com addresses before submitting: OSS-Fuzz mails its reports to the contact.
homepage: https://example.com/stackrace
main_repo: https://example.com/stackrace.git
primary_contact: maintainer@example.com
language: c
sanitizers: [address, undefined, memory]
fuzzing_engines: [libfuzzer, afl]
architectures: [x86_64]
