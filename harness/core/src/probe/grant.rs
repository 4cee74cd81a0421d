//! Which of the machine's GPUs this process was granted, in the order of CUDA's device numbers.

use itertools::Itertools;

use super::device::Gpu;

/// A physical GPU.
#[derive(Clone, Debug)]
pub struct Card {
    pub gpu: Gpu,
    /// Its MIG instances, if MIG mode is on. CUDA can then use nothing but them.
    pub instances: Option<Vec<Gpu>>,
}

impl Card {
    fn devices(&self) -> &[Gpu] {
        self.instances.as_deref().unwrap_or(std::slice::from_ref(&self.gpu))
    }

    pub fn has_no_device(&self) -> bool {
        self.devices().is_empty()
    }
}

/// What the environment says about the GPUs.
pub struct Grant {
    /// `CUDA_VISIBLE_DEVICES`.
    list: Option<String>,
    /// Whether its numbers are nvidia-smi's. By default CUDA puts the fastest GPU first.
    is_in_bus_order: bool,
}

impl Grant {
    pub fn of_this_process() -> Self {
        let variable = |name| std::env::var(name).ok();
        let list = variable("CUDA_VISIBLE_DEVICES");
        // Slurm numbers GPUs as the management library does, whatever CUDA makes of the numbers.
        let is_slurms = list.is_some() && variable("SLURM_JOB_ID").is_some();
        let is_asked_for = variable("CUDA_DEVICE_ORDER").is_some_and(|it| it == "PCI_BUS_ID");
        Self { list, is_in_bus_order: is_slurms || is_asked_for }
    }

    /// `ask_cuda` gives the UUIDs of CUDA's devices. That starts the driver, so it is called only
    /// where the answer can matter. If there is no answer, the cards' own order stands.
    pub fn select(&self, cards: &[Card], ask_cuda: impl FnOnce() -> Vec<String>) -> Vec<Gpu> {
        let all = || cards.iter().flat_map(Card::devices);
        let in_bus_order = match &self.list {
            Some(list) => listed(cards, list),
            None => all().cloned().collect(),
        };
        let order_matters = match &self.list {
            Some(list) => list.split(',').any(|name| name.trim().parse::<usize>().is_ok()),
            None => !all().map(|gpu| &gpu.model).all_equal(),
        };
        if cards.len() < 2 || self.is_in_bus_order || !order_matters {
            return in_bus_order;
        }
        let digits = |gpu: &Gpu| gpu.name().replace('-', "");
        let find = |uuid: &String| all().find(|gpu| digits(gpu).ends_with(uuid)).cloned();
        match ask_cuda().iter().map(find).collect::<Option<Vec<_>>>() {
            Some(visible) if self.list.is_some() && !visible.is_empty() => visible,
            // CUDA shows a process only some of the MIG instances, and cells can use them all.
            Some(visible) => visible.into_iter().chain(in_bus_order).unique_by(Gpu::name).collect(),
            None => in_bus_order,
        }
    }
}

/// As in CUDA, the first entry that names no GPU ends the list.
fn listed(cards: &[Card], list: &str) -> Vec<Gpu> {
    let mut gpus = Vec::new();
    for name in list.split(',').map(str::trim) {
        match named(cards, name) {
            Some(gpu) if !gpus.contains(&gpu) => gpus.push(gpu),
            _ => break,
        }
    }
    gpus
}

/// The name of a card in MIG mode stands for its first instance.
fn named(cards: &[Card], name: &str) -> Option<Gpu> {
    let has_uuid =
        |gpu: &Gpu, start: &str| gpu.uuid.as_ref().is_some_and(|it| it.starts_with(start));
    let Some(instance) = name.strip_prefix("MIG-") else {
        let card = match name.parse::<usize>() {
            Ok(place) => cards.get(place),
            Err(_) => cards.iter().find(|it| name.starts_with("GPU-") && has_uuid(&it.gpu, name)),
        };
        return card?.devices().first().cloned();
    };
    if let Some(gpu) = cards.iter().flat_map(Card::devices).find(|gpu| has_uuid(gpu, name)) {
        return Some(gpu.clone());
    }
    let parent = match instance.split_once('/') {
        // The older form of the name is `MIG-GPU-UUID/GI/CI`.
        Some((uuid, _)) => cards.iter().find(|card| has_uuid(&card.gpu, uuid)),
        // With no management library, no instance is known and the name must be taken on trust.
        None => cards.first().filter(|card| card.gpu.arch.is_none()),
    };
    parent.map(|card| Gpu { uuid: Some(name.to_owned()), ..card.gpu.clone() })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::binary::Arch;

    /// Each card is `MODEL`, or `MODEL:` and a letter for each MIG instance. The first has the
    /// UUID `GPU-00`.
    fn cards(text: &str) -> Vec<Card> {
        let card = |(text, index): (&str, u32)| {
            let (model, letters) = text.split_once(':').map_or((text, None), |(a, b)| (a, Some(b)));
            let (uuid, arch) = (Some(format!("GPU-{index}{index}")), Some(Arch(80)));
            let gpu = Gpu { uuid, index, model: model.into(), arch, ..Gpu::default() };
            let instance = |it| Gpu { uuid: Some(format!("MIG-{it}{it}")), ..gpu.clone() };
            Card { instances: letters.map(|it| it.chars().map(instance).collect()), gpu }
        };
        text.split(' ').zip(0..).map(card).collect()
    }

    #[rstest]
    #[case::one_card("A", Some("0"), None, "GPU-00")]
    #[case::alike("A A", None, None, "GPU-00 GPU-11")]
    #[case::hidden("A B", Some(""), None, "")]
    #[case::slurms_word_for_none("A B", Some("NoDevFiles"), None, "")]
    #[case::by_uuid("A B", Some("GPU-1"), None, "GPU-11")]
    #[case::fastest_first("A B", None, Some("11 00"), "GPU-11 GPU-00")]
    #[case::by_cudas_number("A B", Some("0"), Some("11"), "GPU-11")]
    #[case::no_answer("A B", Some("1,0"), Some(""), "GPU-11 GPU-00")]
    #[case::unknown_answer("A B", Some("0,7,1"), Some("ff"), "GPU-00")]
    #[case::instances("A:ab", None, None, "MIG-aa MIG-bb")]
    #[case::instances_that_cuda_hides("A B:ab", None, Some("aa"), "MIG-aa GPU-00 MIG-bb")]
    #[case::an_instance("A B:ab", Some("MIG-b"), None, "MIG-bb")]
    #[case::its_card("A:ab", Some("0"), None, "MIG-aa")]
    #[case::no_such_instance("A:ab", Some("MIG-c"), None, "")]
    #[case::older_name("A B:a", Some("MIG-GPU-11/1/0"), None, "MIG-GPU-11/1/0")]
    #[case::no_instance("A:", None, None, "")]
    fn the_grant_is_read_as_cuda_reads_it(
        #[case] machine: &str,
        #[case] list: Option<&str>,
        #[case] answer: Option<&str>,
        #[case] granted: &str,
    ) {
        let grant = Grant { list: list.map(Into::into), is_in_bus_order: false };
        let ask = || answer.expect("CUDA is not asked").split_whitespace().map_into().collect();
        assert_eq!(grant.select(&cards(machine), ask).iter().map(Gpu::name).join(" "), granted);
    }
}
