//! Cargo's build script. `include_dir!` does not tell cargo about the folder that it embeds, so
//! without this a new or edited defect would not reach the binary.

fn main() {
    println!("cargo::rerun-if-changed=defects");
}
