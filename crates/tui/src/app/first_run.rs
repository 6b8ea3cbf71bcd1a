//! What is settled before the first turn: trust in the project, a provider, and Windows' set-up.
//!
//! Each question starts on its safe answer, since an Enter may have been typed ahead.

use std::process::Command;

use pinfold_agent::{Origin, Profiles};
use pinfold_config::{BUILT_IN_PROVIDERS, BuiltInProvider, Project, Provider, TrustStore, login};
use pinfold_policy::WindowsLevel;

use super::choices::MODEL_TITLE;
use super::{App, Exit};
use crate::Which;
use crate::picker::{Picker, Typing};
use crate::view;

const NO_HOME: &str = "pinfold has no home to keep your choice in. Set HOME or PINFOLD_HOME";

impl App {
    pub(super) fn begin(&mut self, thread: Which) {
        if self.launch.executor.is_none() {
            let found = Project::find(&self.settings.workspace, self.settings.home.as_deref());
            return self.offer_trust(found.unwrap_or_default(), thread);
        }
        let (launch, settings) = (self.launch.clone(), self.settings.clone());
        self.off_thread(
            move || launch.reach(&settings),
            |app, reached| match reached {
                Ok(reached) => {
                    let projects = reached.far_projects.as_deref().unwrap_or_default().to_vec();
                    app.reached = Some(reached);
                    app.offer_trust(projects, thread);
                }
                Err(error) => app.fail(error),
            },
        );
    }

    fn offer_trust(&mut self, mut projects: Vec<Project>, thread: Which) {
        let Some(store) = self.settings.home.as_deref().map(TrustStore::new) else {
            return self.go_to(thread);
        };
        projects.retain(|it| it.has_config_or_rules() && matches!(store.trusts(it), Ok(false)));
        if projects.is_empty() {
            return self.go_to(thread);
        }
        let folders: String =
            projects.iter().map(|it| format!("{}\n", it.folder().display())).collect();
        let could = match self.launch.executor {
            None => "loosen the sandbox, choose the provider and start programs",
            Some(_) => "loosen the sandbox on the far machine",
        };
        let note = format!("{folders}Its config and rules could {could}. Read them first.");
        let options = [
            ("Not now", "take only what tightens the sandbox"),
            ("Trust it", "until its config or rules change"),
        ];
        let picker = Picker::new("Trust this project?", Typing::Elsewhere, options).noting(note);
        self.pick(picker, move |app, picked| {
            match picked.map(|picked| picked.index) {
                None => return app.exit = Some(Exit::Quit),
                Some(Some(1)) => {
                    let trusted = projects.iter().try_for_each(|project| store.add(project));
                    match trusted.and_then(|()| app.launch.settings()) {
                        Ok(settings) => {
                            app.profiles = Profiles::new(&app.launch.flags, &settings);
                            app.settings = settings;
                        }
                        Err(error) => return app.fail(error),
                    }
                }
                Some(_) => {}
            }
            app.go_to(thread);
        });
    }

    fn go_to(&mut self, thread: Which) {
        match thread {
            Which::Known(origin) => self.open(origin),
            Which::Pick { fork, anywhere } => self.pick_thread(fork, anywhere),
        }
    }

    pub(super) fn ask_for_provider(&mut self, origin: Origin, problem: &str) {
        let remark = |provider: &BuiltInProvider| {
            if provider.is_local() { "on this machine" } else { "with an API key" }
        };
        let options = BUILT_IN_PROVIDERS.iter().map(|provider| (provider.name, remark(provider)));
        let note = "For another server, add [model_providers.NAME] to ~/.pinfold/config.toml.";
        let picker = Picker::new("Where should the model come from?", Typing::Elsewhere, options)
            .noting(note);
        self.complain(problem);
        self.pick(picker, |app, picked| match picked.and_then(|picked| picked.index) {
            Some(index) if BUILT_IN_PROVIDERS[index].is_local() => {
                app.ask_for_model(origin, &BUILT_IN_PROVIDERS[index])
            }
            Some(index) => app.ask_for_key(origin, &BUILT_IN_PROVIDERS[index]),
            None => app.exit = Some(Exit::Quit),
        });
    }

    fn ask_for_key(&mut self, origin: Origin, provider: &'static BuiltInProvider) {
        let variable = provider.key_variables.last().unwrap_or(&"");
        let note = format!(
            "It goes into the system keyring, or else a private file. You could set {variable} instead."
        );
        let title = format!("Your API key for {}", provider.name);
        let picker = Picker { title, note, typing: Typing::Secret, ..Picker::default() };
        self.pick(picker, move |app, picked| {
            let Some(key) = picked else { return app.ask_for_provider(origin, "") };
            let Some(home) = app.settings.home.clone() else { return app.fail(NO_HOME) };
            app.off_thread(
                move || login::store(&home, provider.id, &key.text),
                |app, stored| match stored {
                    Ok(place) => {
                        app.say(view::success, format!("The key is in {place}."));
                        app.open(origin);
                    }
                    Err(why) => app.ask_for_provider(origin, &why.to_string()),
                },
            );
        });
    }

    fn ask_for_model(&mut self, origin: Origin, provider: &'static BuiltInProvider) {
        let note = format!("Asking {} at {}…", provider.name, provider.base_url);
        let picker =
            Picker { title: MODEL_TITLE.into(), note, typing: Typing::Names, ..Picker::default() };
        self.pick(picker, move |app, picked| {
            let Some(model) = picked else { return app.ask_for_provider(origin, "") };
            let Some(home) = &app.settings.home else { return app.fail(NO_HOME) };
            match pinfold_config::remember_model(home, provider.id, &model.text) {
                Ok(()) => {
                    app.say(
                        view::success,
                        format!("Your choice is in {}.", home.join("config.toml").display()),
                    );
                    app.launch.flags.model = Some(model.text);
                    app.open(origin);
                }
                Err(why) => app.ask_for_provider(origin, &why.to_string()),
            }
        });
        let name = provider.name.to_owned();
        self.list_models(Provider {
            name,
            ..Provider::new(provider.id, provider.base_url, provider.wire_api)
        });
    }

    /// Only Windows can be without a sandbox. It is offered once a run, before anything has happened.
    pub(super) fn offer_set_up(&mut self) {
        let is_local =
            self.launch.executor.is_none() && self.settings.windows.level == WindowsLevel::Auto;
        let Some(session) = self.session.as_ref().filter(|it| is_local && it.info.place.unenforced)
        else {
            return;
        };
        if std::mem::replace(&mut self.offered_set_up, true) {
            return;
        }
        // An open thread is locked, so it goes on in a copy.
        let origin =
            if session.has_turns { Origin::Fork(session.info.id.clone()) } else { Origin::New };
        let options = [
            ("Not now", "ask before any command that is not provably safe"),
            ("Set it up", "needs an administrator, once"),
        ];
        let note = "Until then, nothing confines the commands that you approve.";
        self.pick(
            Picker::new("Set up the Windows sandbox?", Typing::Elsewhere, options).noting(note),
            |app, picked| {
                if picked.and_then(|picked| picked.index) != Some(1) {
                    return;
                }
                match app.lend(|_| {
                    Command::new(std::env::current_exe()?).args(["sandbox", "setup"]).status()
                }) {
                    Ok(status) if status.success() => app.open(origin),
                    Ok(_) => app.say(
                        view::warning,
                        "The sandbox is not set up. `pinfold sandbox setup` tries again.",
                    ),
                    Err(cause) => {
                        app.complain(format!("cannot start `pinfold sandbox setup`: {cause}"))
                    }
                }
            },
        );
    }
}
