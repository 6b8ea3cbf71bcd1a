//! The commands whose end has not been reported, and the walls that each runs in.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use pinfold_policy::Denial;
use pinfold_process::{Excerpt, Status};

use super::denials::Inquiry;
use super::enclosure::Enclosure;
use crate::helper::protocol::Request;
use crate::{Error, Live, Progress, Result, RunningCommand, SessionId, State, Wait, lock};

const MAX_SESSIONS: usize = 64;
const GLANCE: Wait = Wait { time: Duration::ZERO, max_output_bytes: 0 };

#[derive(Default)]
pub(super) struct Sessions(Mutex<Table>);

#[derive(Default)]
struct Table {
    last_id: u32,
    open: BTreeMap<SessionId, Session>,
    now: Moment,
}

struct Session {
    enclosure: Arc<Enclosure>,
    waiting_calls: usize,
    started: Instant,
    inquiry: Arc<Inquiry>,
}

/// The number of interrupts so far. With it, one that comes while a call is still starting its
/// walls is not missed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Moment(u64);

impl Sessions {
    pub(super) fn now(&self) -> Moment {
        lock(&self.0).now
    }

    pub(super) fn open(&self, enclosure: Arc<Enclosure>, inquiry: Inquiry) -> Result<SessionId> {
        if lock(&self.0).open.len() >= MAX_SESSIONS {
            self.forget_ended(1);
        }
        let mut table = lock(&self.0);
        if table.open.len() >= MAX_SESSIONS {
            drop(table);
            let advice = self.how_to_end_one();
            return Err(Error::Failed(format!(
                "{MAX_SESSIONS} commands are still running; {advice}"
            )));
        }
        table.last_id += 1;
        let id = SessionId(table.last_id);
        let (started, inquiry) = (Instant::now(), Arc::new(inquiry));
        table.open.insert(id, Session { enclosure, waiting_calls: 0, started, inquiry });
        Ok(id)
    }

    pub(super) fn close(&self, id: SessionId) {
        // It may hold the last reference to its walls, which must not come down under the lock.
        let session = lock(&self.0).open.remove(&id);
        drop(session);
    }

    /// Sends `Run` or `Resume` for a call that `began` at that moment, and waits.
    pub(super) fn call(
        &self,
        id: SessionId,
        request: &Request,
        wait: Wait,
        began: Moment,
        live: Live,
    ) -> Result<Progress> {
        let (enclosure, inquiry) = self.update(id, |session| session.waiting_calls += 1)?;
        let progress = enclosure.progress(request, wait, live, || {
            if self.now() != began {
                enclosure.cancel(id);
            }
        });
        _ = self.update(id, |session| session.waiting_calls -= 1);
        if progress.as_ref().map_or(enclosure.is_broken(), |(_, status)| *status != Status::Running)
        {
            self.close(id);
        }
        let (output, status) = progress?;
        let denials = inquiry.hear(&output, status, &enclosure);
        Ok(progress_of(id, output, status, denials))
    }

    pub(super) fn peek(&self, id: SessionId, wait: Wait) -> Result<Progress> {
        let (enclosure, inquiry) = self.update(id, |_| {})?;
        let (output, status) = enclosure.peek(id, wait)?;
        let denials = inquiry.hear(&output, status, &enclosure);
        Ok(progress_of(id, output, status, denials))
    }

    pub(super) fn running(&self) -> Vec<RunningCommand> {
        let describe = |(&id, session): (&SessionId, &Session)| {
            let (line, age) = (session.inquiry.line.clone(), session.started.elapsed());
            (RunningCommand { session: id, line, age }, Arc::clone(&session.enclosure))
        };
        let open: Vec<_> = lock(&self.0).open.iter().map(describe).collect();
        let running = open.into_iter().filter(|(command, enclosure)| {
            matches!(enclosure.peek(command.session, GLANCE), Ok((_, Status::Running)))
        });
        running.map(|(command, _)| command).collect()
    }

    pub(super) fn stop(&self, id: SessionId) -> Result<()> {
        self.update(id, |_| {}).map(|(enclosure, _)| enclosure.cancel(id))
    }

    pub(super) fn interrupt(&self) {
        lock(&self.0).now.0 += 1;
        for (id, enclosure) in self.select(|session| session.waiting_calls > 0) {
            enclosure.cancel(id);
        }
    }

    /// Closes up to `count` sessions that ended unobserved, oldest first.
    pub(super) fn forget_ended(&self, count: usize) {
        let unobserved = self.select(|session| session.waiting_calls == 0).into_iter();
        let ended = unobserved.filter(|(id, enclosure)| enclosure.forget_if_ended(*id));
        ended.take(count).for_each(|(id, _)| self.close(id));
    }

    pub(super) fn how_to_end_one(&self) -> String {
        let ids: Vec<_> = lock(&self.0).open.keys().map(|id| id.0.to_string()).collect();
        format!("send Ctrl-C (\\u0003) to one of the sessions {}", ids.join(", "))
    }

    fn update(
        &self,
        id: SessionId,
        change: impl FnOnce(&mut Session),
    ) -> Result<(Arc<Enclosure>, Arc<Inquiry>)> {
        let mut table = lock(&self.0);
        let session = table.open.get_mut(&id).ok_or_else(|| {
            Error::Failed(format!("there is no session {}; its command may have ended", id.0))
        })?;
        change(session);
        Ok((Arc::clone(&session.enclosure), Arc::clone(&session.inquiry)))
    }

    fn select(&self, pick: impl Fn(&Session) -> bool) -> Vec<(SessionId, Arc<Enclosure>)> {
        let table = lock(&self.0);
        let picked = table.open.iter().filter(|(_, session)| pick(session));
        picked.map(|(id, session)| (*id, Arc::clone(&session.enclosure))).collect()
    }
}

fn progress_of(id: SessionId, output: Excerpt, status: Status, denials: Vec<Denial>) -> Progress {
    let state = match status {
        Status::Running => State::Running(id),
        Status::Ended(exit) => State::Ended(exit),
        Status::TimedOut => State::TimedOut,
    };
    Progress { output, state, denials }
}
