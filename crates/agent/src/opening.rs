//! The blocking part of starting a thread: its machine, its standing approvals and its file.

use std::sync::Arc;

use pinfold_config::Project;
use pinfold_executor::Description;
use pinfold_model::Client;

use crate::approval::Standing;
use crate::threads::{self, Header, Place, Recorder, Replay, Store};
use crate::workspace::Workspace;
use crate::{Choices, Origin, Reached, Setup, StartError, ThreadInfo, approval, prompt};

pub(crate) struct Opened {
    pub choices: Choices,
    pub far_projects: Option<Arc<[Project]>>,
    pub client: Client,
    pub workspace: Workspace,
    pub standing: Standing,
    pub info: ThreadInfo,
    pub replay: Replay,
    pub recorder: Recorder,
}

pub(crate) fn open(setup: Setup) -> Result<Opened, StartError> {
    let Setup { choices, machine, place, origin, ephemeral, .. } = setup;
    let (reached, settings) = machine.start(choices.settings.clone())?;
    let Reached { executor, far_projects, mut notices } = reached;
    let choices = choices.under(settings);
    let client = choices.client()?;
    let mut standing = Standing::load(&choices.settings, far_projects.as_deref())?;
    let (profile, recalled) = standing.recall(&choices.settings, &place, &*executor);
    notices.extend(recalled);
    let home = choices.settings.home.as_deref();
    let workspace = Workspace::open(executor, profile, home, &mut notices)?;
    let here = workspace.place();
    notices.extend(prompt::key_notice(&choices.provider));
    notices.extend(approval::notice(&here).into_iter().chain(prompt::withheld(&here)));

    let Choices { provider, model, settings, .. } = &choices;
    let mut header = Header::new(here.workspace.clone(), model.clone(), provider.id.clone());
    let (replay, recorder) = match Store::new(settings.home.as_deref()) {
        Ok(store) => {
            notices.extend(moved(&store, &origin, &here));
            recall(&store, &origin, (!ephemeral).then_some(&place), &mut header)?
        }
        Err(error) if origin != Origin::New => return Err(error.into()),
        Err(error) => {
            notices.extend((!ephemeral).then(|| format!("This thread is not saved: {error}.")));
            Default::default()
        }
    };
    notices.extend(replay.damage.clone());
    let info = ThreadInfo {
        id: header.id,
        model: model.clone(),
        reasoning_effort: settings.model.reasoning_effort.clone(),
        provider: provider.name.clone(),
        profile: workspace.profile().name.clone(),
        approval_policy: settings.approval_policy,
        place: (*here).clone(),
        notices,
    };
    Ok(Opened { choices, far_projects, client, workspace, standing, info, replay, recorder })
}

/// The thread's past, and where its future goes: under `place`, or with none nowhere.
fn recall(
    store: &Store,
    origin: &Origin,
    place: Option<&Place>,
    header: &mut Header,
) -> Result<(Replay, Recorder), threads::Error> {
    match origin {
        Origin::New => {}
        Origin::Resume(id) => header.id = threads::canonical_id(id).unwrap_or_else(|| id.clone()),
        Origin::Fork(id) => header.forked_from = threads::canonical_id(id),
    }
    match (origin, place) {
        (Origin::New, None) => Ok(Default::default()),
        (Origin::New, Some(place)) => Ok((Replay::default(), store.create(place, header.clone()))),
        (Origin::Resume(id) | Origin::Fork(id), None) => Ok((store.peek(id)?, Recorder::default())),
        (Origin::Resume(id), Some(_)) => store.resume(id),
        (Origin::Fork(id), Some(place)) => {
            store.fork(id, place, header)?;
            store.resume(&header.id)
        }
    }
}

fn moved(store: &Store, origin: &Origin, here: &Description) -> Option<String> {
    let (Origin::Resume(id) | Origin::Fork(id)) = origin else { return None };
    let began = store.summary(id).ok()?.folder.filter(|began| *began != here.workspace)?;
    Some(format!("This thread began in {began}, and goes on in {}.", here.workspace))
}
