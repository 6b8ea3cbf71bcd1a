//! Whether to ask again, and when.

use std::fmt;
use std::time::{Duration, SystemTime};

use reqwest::header::{HeaderMap, RETRY_AFTER};

use crate::endpoint::Endpoint;
use crate::error::{Error, Failure, Kind};

const FIRST_WAIT: Duration = Duration::from_millis(500);
const MAX_BACK_OFF: Duration = Duration::from_secs(30);
/// Past this, the user would rather know than wait.
const MAX_ASKED_WAIT: Duration = Duration::from_secs(300);

/// An attempt failed, and another will follow. What it streamed is void.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Retry {
    /// The attempt that failed, counted from 1.
    pub attempt: u32,
    pub wait: Duration,
    pub cause: String,
}

impl fmt::Display for Retry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { attempt, wait, cause } = self;
        write!(f, "{cause}. Attempt {attempt} failed; trying again in {:.1} s", wait.as_secs_f32())
    }
}

/// The failed attempts at one reply.
#[derive(Default)]
pub(crate) struct Attempts {
    requests: u32,
    streams: u32,
    repairs: u32,
}

impl Attempts {
    /// Counts a failure whose cause is gone. Each kind of repair can be made only once.
    pub fn after_repair(&mut self, cause: String) -> Retry {
        self.repairs += 1;
        Retry { attempt: self.requests + self.streams + self.repairs, wait: Duration::ZERO, cause }
    }

    /// Counts a failure, and decides what follows.
    pub fn judge(&mut self, failure: Failure, endpoint: &Endpoint) -> Result<Retry, Error> {
        let attempt = self.requests + self.streams + self.repairs + 1;
        let mut cause = endpoint.describe(&failure);
        let (may_retry, asked) = match failure.kind {
            Kind::Final | Kind::Overflow => (false, None),
            Kind::Request(asked) => {
                self.requests += 1;
                (self.requests <= endpoint.provider.request_max_retries, asked)
            }
            Kind::Stream => {
                self.streams += 1;
                (self.streams <= endpoint.provider.stream_max_retries, None)
            }
        };
        let wait = asked.unwrap_or_else(|| back_off(attempt));
        if wait > MAX_ASKED_WAIT {
            cause += &format!(". It asks for a pause of {} s; try again then", wait.as_secs());
        } else if may_retry {
            return Ok(Retry { attempt, wait, cause });
        }
        if attempt > 1 {
            cause += &format!(". Gave up after {attempt} attempts");
        }
        if let Some(advice) = failure.advice {
            cause += &format!(". {advice}");
        }
        Err(Error { message: cause, overflow: failure.kind == Kind::Overflow })
    }
}

/// Doubles each time. The jitter keeps the jobs of a CI matrix from returning all at once.
fn back_off(attempt: u32) -> Duration {
    let wait = FIRST_WAIT.saturating_mul(2u32.saturating_pow(attempt - 1)).min(MAX_BACK_OFF);
    wait.mul_f32(1.0 - fastrand::f32() / 4.0)
}

/// The wait that a response asks for: in milliseconds, in seconds or until a date.
pub(crate) fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let number = |name, per_second: f64| {
        Duration::try_from_secs_f64(text(name)?.parse::<f64>().ok()? / per_second).ok()
    };
    number("retry-after-ms", 1000.0).or_else(|| number(RETRY_AFTER.as_str(), 1.0)).or_else(|| {
        let date = httpdate::parse_http_date(text(RETRY_AFTER.as_str())?).ok()?;
        date.duration_since(SystemTime::now()).ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(name: &'static str, value: &str) -> Option<Duration> {
        asked_wait(&HeaderMap::from_iter([(name.try_into().unwrap(), value.try_into().unwrap())]))
    }

    #[test]
    fn reads_each_form_of_retry_after() {
        assert_eq!(wait("retry-after", "2"), Some(Duration::from_secs(2)));
        assert_eq!(wait("retry-after", "0.5"), Some(Duration::from_millis(500)));
        assert_eq!(wait("retry-after-ms", "250"), Some(Duration::from_millis(250)));
        let later = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(1000));
        assert!((900..=1000).contains(&wait("retry-after", &later).unwrap().as_secs()));
        for useless in ["", "soon", "-1", "NaN", "1e99", "Sun, 06 Nov 1994 08:49:37 GMT"] {
            assert_eq!(wait("retry-after", useless), None, "{useless}");
        }
    }

    #[test]
    fn back_off_grows_to_a_ceiling() {
        assert!(back_off(1) <= FIRST_WAIT && back_off(2) > FIRST_WAIT);
        assert!((MAX_BACK_OFF / 2..=MAX_BACK_OFF).contains(&back_off(u32::MAX)));
    }
}
