fn main() -> std::process::ExitCode {
    warpcheck::main()
}
