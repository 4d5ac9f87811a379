fn main() -> std::process::ExitCode {
    applywatch::run(std::env::args_os().collect())
}
