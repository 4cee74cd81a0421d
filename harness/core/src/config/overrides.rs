//! The axes that the command line sets in place of the config's.

use serde::{Deserialize, Serialize};

use super::{Config, Labelled};
use crate::support::{Error, Result};

/// Labels that replace the config's. An empty list leaves its axis as configured.
#[derive(Clone, Debug, Default, Serialize, Deserialize, clap::Args)]
#[command(next_help_heading = "Stacks (each replaces the config's values)")]
pub struct Axes {
    /// host, compat:VERSION, nvidia:VERSION, package:FILE[,FILE...], image, a ./folder, stored or stored:DIR
    #[arg(long = "driver", value_name = "LABEL")]
    pub drivers: Vec<String>,
    /// A version, latest, pypi:VERSION, nvidia:VERSION, host, image or a ./folder
    #[arg(long = "toolkit", value_name = "LABEL")]
    pub toolkits: Vec<String>,
    /// toolkit, a version, latest, host, package:FILE[,FILE...], image or a ./path
    #[arg(long = "debugger", value_name = "LABEL")]
    pub debuggers: Vec<String>,
    /// minimal, a reference or dockerfile:PATH; for Apptainer also FILE.sif, a ./folder or docker://REFERENCE
    #[arg(long = "image", value_name = "LABEL")]
    pub images: Vec<String>,
    /// GPU passthrough into the container: auto, cdi, runtime, gpus, devices or nv
    #[arg(long = "gpu", value_name = "WAY")]
    pub ways: Vec<String>,
    /// A fault to inject on purpose, such as no-backend
    #[arg(long = "condition", value_name = "NAME")]
    pub conditions: Vec<String>,
}

impl Axes {
    pub fn apply(&self, config: &mut Config, check_paths: bool) -> Result<()> {
        fn replace<T>(axis: &mut Vec<T>, values: Vec<T>) {
            if !values.is_empty() {
                *axis = values;
            }
        }
        fn words<T: std::str::FromStr<Err = String>>(labels: &[String]) -> Result<Vec<T>> {
            labels.iter().map(|label| label.parse().map_err(Error::input)).collect()
        }
        let matrix = &mut config.matrix;
        replace(&mut matrix.drivers, Labelled::parse_all(&self.drivers, check_paths)?);
        replace(&mut matrix.toolkits, Labelled::parse_all(&self.toolkits, check_paths)?);
        replace(&mut matrix.debuggers, Labelled::parse_all(&self.debuggers, check_paths)?);
        replace(&mut matrix.images, Labelled::parse_all(&self.images, check_paths)?);
        replace(&mut matrix.ways, words(&self.ways)?);
        replace(&mut matrix.conditions, words(&self.conditions)?);
        matrix.has_default_drivers &= self.drivers.is_empty();
        matrix.has_default_toolkits &= self.toolkits.is_empty();
        matrix.may_add_spare_toolkit &= self.toolkits.is_empty();
        matrix.names_images |= !self.images.is_empty();
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        let Self { drivers, toolkits, debuggers, images, ways, conditions } = self;
        [drivers, toolkits, debuggers, images, ways, conditions].iter().all(|axis| axis.is_empty())
    }
}
