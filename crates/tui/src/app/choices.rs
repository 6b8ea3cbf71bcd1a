//! `/model` and `/permissions`. Each changes the flags of this run, and nothing on disk.

use pinfold_agent::{Choices, Request, ThreadInfo};
use pinfold_config::{ApprovalPolicy, Flags, Provider};

use super::App;
use crate::picker::{Picker, Typing};
use crate::view::{self, status};

pub const MODEL_TITLE: &str = "Choose a model";

/// Each with its name for `--sandbox`, and the name of its profile.
const MODES: [(&str, &str, &str, &str); 3] = [
    ("Read only", "commands can change nothing", "read-only", ":read-only"),
    ("Workspace", "commands can change this folder", "workspace-write", ":workspace"),
    ("Full access", "no sandbox: any file, any host", "danger-full-access", ":danger-full-access"),
];
const POLICIES: [(&str, &str, ApprovalPolicy); 3] = [
    ("Ask when needed", "on-request", ApprovalPolicy::OnRequest),
    ("Ask first", "untrusted", ApprovalPolicy::Untrusted),
    ("Never ask", "never", ApprovalPolicy::Never),
];

impl App {
    pub(super) fn choose_model(&mut self, words: &str) {
        let mut words = words.split_whitespace().map(str::to_owned);
        if let (Some(name), effort) = (words.next(), words.next()) {
            return self.change(|flags| {
                flags.model = Some(name);
                flags
                    .config
                    .extend(effort.map(|effort| format!("model_reasoning_effort={effort:?}")));
            });
        }
        let current =
            self.session.iter().map(|session| (session.info.model.clone(), "in use".to_owned()));
        self.pick(Picker::new(MODEL_TITLE, Typing::Names, current), |app, picked| {
            if let Some(picked) = picked {
                app.change(|flags| flags.model = Some(picked.text));
            }
        });
        let launch = self.launch.clone();
        self.off_thread(
            move || launch.choices(),
            |app, choices| {
                choices.into_iter().for_each(|choices| app.list_models(choices.provider))
            },
        );
    }

    /// Adds the provider's models to the picker, if it is still open when they come.
    pub(super) fn list_models(&mut self, provider: Provider) {
        let mailbox = self.mailbox.clone();
        self.runtime.spawn(async move {
            let listed = pinfold_model::list_models(&provider).await;
            mailbox.post(move |app| {
                let Some((picker, _)) =
                    app.picker.as_mut().filter(|(it, _)| it.title == MODEL_TITLE)
                else {
                    return;
                };
                match listed {
                    Ok(mut names) => {
                        names.retain(|name| picker.options.iter().all(|(known, _)| known != name));
                        picker.options.extend(names.into_iter().map(|name| (name, String::new())));
                        picker.note =
                            format!("These are from {}. Any other name works too.", provider.name);
                    }
                    Err(why) => picker.note = format!("There is no list: {why}"),
                }
            });
        });
    }

    pub(super) fn choose_permissions(&mut self, name: &str) {
        if !name.is_empty() {
            return self.pick_profile(None, Some(name));
        }
        let Some(info) = self.session.as_ref().map(|session| &session.info) else { return };
        let ticked =
            |label: &str, on: bool| if on { format!("{label} ✓") } else { label.to_owned() };
        let modes = MODES.map(|(label, remark, _, profile)| {
            (ticked(label, info.profile == profile), remark.into())
        });
        let policies = POLICIES.map(|(label, _, policy)| {
            (ticked(label, info.approval_policy == policy), status::approvals(policy).to_owned())
        });
        let mut picker =
            Picker::new("Permissions", Typing::Elsewhere, modes.into_iter().chain(policies))
                .noting("For this run only. /permissions NAME takes a profile from your config.");
        picker.selected = MODES.iter().position(|mode| mode.3 == info.profile).unwrap_or(0);
        self.pick(picker, |app, picked| {
            let Some(index) = picked.and_then(|picked| picked.index) else { return };
            match MODES.get(index) {
                Some(mode) => app.pick_profile(Some(mode.2), None),
                None => app.change(|flags| {
                    flags.ask_for_approval = Some(POLICIES[index - MODES.len()].1.into());
                }),
            }
        });
    }

    fn pick_profile(&mut self, mode: Option<&str>, name: Option<&str>) {
        self.send_change(true, |flags| {
            (flags.sandbox, flags.permission_profile) = (mode.map(Into::into), name.map(Into::into))
        });
    }

    fn change(&mut self, adjust: impl FnOnce(&mut Flags)) {
        self.send_change(false, adjust);
    }

    fn send_change(&mut self, picks_profile: bool, adjust: impl FnOnce(&mut Flags)) {
        // During a turn, an earlier change may still be waiting.
        let waiting = self.changed_launch.clone().filter(|_| self.is_busy());
        let mut launch = waiting.unwrap_or_else(|| self.launch.clone());
        adjust(&mut launch.flags);
        // A prompt that follows must not overtake the change.
        self.opening = true;
        self.off_thread(
            move || launch.choices().map(|choices| (launch, Choices { picks_profile, ..choices })),
            |app, chosen| {
                app.opening = false;
                let sent = chosen.map_err(|why| why.to_string()).and_then(|(launch, choices)| {
                    let thread = app
                        .session
                        .as_ref()
                        .map(|session| &session.thread)
                        .ok_or("no thread is open")?;
                    thread.send(Request::Change(choices.into())).map_err(|why| why.to_string())?;
                    Ok(launch)
                });
                match sent {
                    Ok(launch) => {
                        app.changed_launch = Some(launch);
                        app.hint =
                            app.is_busy().then_some("The change applies when this turn ends");
                        app.flush_outbox();
                    }
                    Err(why) => {
                        app.complain(format!("Nothing changed: {why}"));
                        app.take_back_queue();
                    }
                }
            },
        );
    }

    /// Says what differs, if the user asked for it. A grant or a review shows in the status line.
    pub(super) fn changed(&mut self, info: ThreadInfo) {
        let Some(old) = self.session.as_ref().map(|session| &session.info) else { return };
        let model = status::model(&info.model, info.reasoning_effort.as_deref());
        let news = [
            (model != self.model).then(|| format!("The model is now {model}.")),
            (info.profile != old.profile).then(|| format!("The profile is now {}.", info.profile)),
            (info.approval_policy != old.approval_policy).then(|| {
                format!("From now on pinfold {}.", status::approvals(info.approval_policy))
            }),
        ];
        let news: Vec<_> = news.into_iter().flatten().collect();
        if let Some(launch) = self.changed_launch.take_if(|_| !news.is_empty()) {
            self.launch = launch;
            self.say(view::success, news.join(" "));
        }
        self.describe(info);
    }
}
