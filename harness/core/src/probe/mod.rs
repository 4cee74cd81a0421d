//! Facts about the machine that this process runs on.

mod cdi;
mod cuda_order;
mod device;
mod driver;
mod gpu;
mod grant;
mod keep_alive;
mod loader;
mod machine;
mod passthrough;
mod toolkit;

pub use cdi::{CDI_FOLDERS, is_cdi_spec};
pub use cuda_order::{LIST_COMMAND, visible_uuids};
pub use device::Gpu;
pub use driver::HostDriver;
pub use gpu::{
    Gpus, Tenant, device_nodes, is_tegra, make_uvm_node, module_version, node_names, tenants,
};
pub use keep_alive::{KEEP_ALIVE_COMMAND, KeepAlive, serve_keep_alive};
pub use loader::Loader;
pub use machine::Machine;
pub use passthrough::MissingPassthrough;
pub use toolkit::{find_in_wheels, find_tool, wheel_folders};
