//! Facts about the machine that this process runs on.

mod cdi;
mod driver;
mod gpu;
mod loader;
mod machine;
mod toolkit;

pub use cdi::{CDI_FOLDERS, is_cdi_spec};
pub use driver::HostDriver;
pub use gpu::{
    Gpu, Gpus, Tenant, device_nodes, is_tegra, make_uvm_node, module_version, node_names, tenants,
};
pub use loader::Loader;
pub use machine::Machine;
pub use toolkit::find_tool;
