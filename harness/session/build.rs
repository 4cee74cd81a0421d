//! Cargo's build script. `include_dir!` does not tell cargo about the folders that it embeds, so
//! without this a new or edited scenario, kernel or set of stops would not reach the binary.

fn main() {
    println!("cargo::rerun-if-changed=scenarios");
    println!("cargo::rerun-if-changed=kernels");
    println!("cargo::rerun-if-changed=stops");
}
