//! The project on another machine, which `--executor` works in.
//!
//! Its files are known only once that machine has been reached, so settings are made twice. They
//! count as a project's here do, with one difference: trusted or not, they decide only how commands
//! run there. Trust is recorded here, since that machine's own word for it would prove nothing.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Project, RulesFile};
use crate::error::listed;
use crate::load::stack;
use crate::{Entry, Error, Flags, Settings, load_without_project};

#[derive(Clone)]
pub(super) struct Far {
    /// Tells that machine from others.
    pub machine: Vec<u8>,
    pub rules: Vec<RulesFile>,
}

/// What settings that lack their project were made from.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub(crate) flags: Flags,
    pub(crate) entry: Entry,
}

impl Project {
    /// A `.pinfold` folder of `machine`, with its rules files by name. No file here is read for it.
    pub fn far(
        machine: &[u8],
        folder: String,
        config: Option<Vec<u8>>,
        rules: Vec<(String, Vec<u8>)>,
    ) -> Self {
        let folder = PathBuf::from(folder);
        let file = |(name, bytes)| RulesFile::new(folder.join("rules").join(name), bytes);
        let far = Far { machine: machine.to_vec(), rules: rules.into_iter().map(file).collect() };
        Self { folder, config, far: Some(far) }
    }
}

/// The settings with which to reach another machine. Complete them with
/// [`Settings::with_far_projects`], which also reports a profile that nobody defines.
pub fn load_for_far_machine(
    flags: &Flags,
    entry: Entry,
    home: Option<&Path>,
) -> Result<Settings, Error> {
    load_without_project(flags, entry, home).or_else(|error| {
        // The chosen profile may be the far project's.
        let sandbox = flags.sandbox.clone().or(Some("read-only".to_owned()));
        let cautious = Flags { sandbox, permission_profile: None, ..flags.clone() };
        let settings = load_without_project(&cautious, entry, home).map_err(|_| error)?;
        Ok(Settings { recipe: Some(Recipe { flags: flags.clone(), entry }.into()), ..settings })
    })
}

impl Settings {
    /// Adds the far machine's projects, unless these settings have theirs. Of the warnings, only
    /// the new ones remain.
    pub fn with_far_projects(self, projects: &[Project]) -> Result<Self, Error> {
        let Some(Recipe { flags, entry }) = self.recipe.as_deref() else { return Ok(self) };
        let mut never = BTreeSet::new();
        let confine = &mut |wanted: &mut Self| never.extend(self.restore_this_machines(wanted));
        let (flags, home) = (flags.for_another_machine(), self.home.as_deref());
        let mut settings = stack(&flags, *entry, home, &self.workspace, projects, confine)?;
        settings.warnings.retain(|warning| !self.warnings.contains(warning));
        if !never.is_empty() {
            settings.warnings.push(format!(
                "A project on another machine decides only how commands run there, so pinfold \
                 left out {}.",
                listed(&Vec::from_iter(never))
            ));
        }
        Ok(settings)
    }

    /// Puts back whatever acts on this machine or reaches the provider, and names what differed.
    fn restore_this_machines(&self, wanted: &mut Self) -> Vec<&'static str> {
        // In full, so that a new field cannot compile without a decision.
        let Self {
            profile,
            model,
            mcp,
            tui,
            backend,
            windows,
            approval_policy: _,
            allow_login_shell: _,
            undo: _,
            profile_names: _,
            workspace: _,
            home: _,
            recipe: _,
            warnings: _,
        } = wanted;
        let (search, own_search) = (model.search.get(), self.model.search.get());
        let differences = [
            (!model.asks_as(&self.model), "its model and provider settings"),
            (search > own_search, "web search"),
            (*mcp != self.mcp, "its MCP servers"),
            (*tui != self.tui, "its terminal settings"),
            (*backend != self.backend || *windows != self.windows, "its backend settings"),
        ];
        (*model, *mcp, *tui) = (self.model.clone(), self.mcp.clone(), self.tui);
        (*backend, *windows) = (self.backend.clone(), self.windows);
        model.set_search(search.min(own_search));
        let own_keys = self.profile.environment.provider_keys.clone();
        super::tighten::add_missing(&mut profile.environment.provider_keys, own_keys);
        differences.into_iter().filter_map(|(differs, what)| differs.then_some(what)).collect()
    }
}
