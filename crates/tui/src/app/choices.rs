//! `/model` and `/permissions`. Each changes the flags of this run, and nothing on disk.

use pinfold_agent::{Choices, Offer, Request, ThreadInfo, choose_model};
use pinfold_config::{ApprovalPolicy, Flags, Provider};

use super::App;
use crate::picker::{Picker, Typing};
use crate::view::{self, status};

pub const MODEL_TITLE: &str = "Choose a model";

impl App {
    pub(super) fn choose_model(&mut self, words: &str) {
        let mut words = words.split_whitespace();
        if let (Some(name), effort) = (words.next(), words.next()) {
            return self.change(|flags| choose_model(name, effort, flags));
        }
        let current =
            self.session.iter().map(|session| (session.info.model.clone(), "in use".to_owned()));
        self.pick(Picker::new(MODEL_TITLE, Typing::Names, current), |app, picked| {
            if let Some(picked) = picked {
                app.change(|flags| choose_model(&picked.text, None, flags));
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
            return self.send_change(true, |flags| {
                (flags.sandbox, flags.permission_profile) = (None, Some(name.into()))
            });
        }
        let Some(info) = self.session.as_ref().map(|session| &session.info) else { return };
        let (profiles, policies) = (self.profiles.clone(), ApprovalPolicy::ALL);
        let option = |offer: &Offer, in_force: &str| {
            let tick = if offer.name == in_force { " ✓" } else { "" };
            (format!("{}{tick}", offer.label), offer.summary.to_owned())
        };
        let options = profiles.offered.iter().map(|offer| option(offer, &info.profile));
        let options = options
            .chain(policies.map(|it| option(&Offer::of_policy(it), info.approval_policy.name())));
        let mut picker =
            Picker::new("Permissions", Typing::Elsewhere, options).noting("For this run only.");
        let in_force = profiles.offered.iter().position(|offer| offer.name == info.profile);
        picker.selected = in_force.unwrap_or(0);
        self.pick(picker, move |app, picked| {
            let Some(index) = picked.and_then(|picked| picked.index) else { return };
            match profiles.offered.get(index) {
                Some(offer) => app.send_change(true, |flags| profiles.choose(&offer.name, flags)),
                None => {
                    let policy = policies[index - profiles.offered.len()];
                    app.change(|flags| flags.ask_for_approval = Some(policy.name().to_owned()));
                }
            }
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
                format!("From now on pinfold {}.", Offer::of_policy(info.approval_policy).summary)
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
