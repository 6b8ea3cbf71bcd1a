//! The prompt: the argument, stdin, or both.

use std::io::{self, BufRead, IsTerminal, Read};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::report;

const MAX_INPUT_MIB: u64 = pinfold_agent::MAX_PROMPT_MIB as u64;
/// CI runners and other agents often leave a pipe on stdin that nobody will ever write to.
const FIRST_BYTE_WAIT: Duration = Duration::from_secs(1);

pub fn read(argument: Option<String>) -> Result<String, String> {
    let prompt = match argument {
        Some(dash) if dash == "-" => input(true)?,
        None if io::stdin().is_terminal() => String::new(),
        None => input(true)?,
        Some(prompt) if io::stdin().is_terminal() => prompt,
        Some(prompt) => match input(false)? {
            piped if piped.trim().is_empty() => prompt,
            piped => format!("{prompt}\n\n<stdin>\n{piped}\n</stdin>"),
        },
    };
    if prompt.trim().is_empty() {
        return Err("there is no prompt. Give one as the argument, or pipe it in".to_owned());
    }
    Ok(prompt)
}

/// All of stdin. Unless it is `required`, a stdin that stays silent counts as empty.
fn input(required: bool) -> Result<String, String> {
    // No platform-neutral call reads with a time limit, so a thread reads, and may be left behind.
    let (began, beginning) = mpsc::channel();
    let (ended, end) = mpsc::channel();
    thread::spawn(move || {
        let (mut stdin, mut bytes) = (io::stdin().lock(), Vec::new());
        let read = stdin.fill_buf().map(<[u8]>::is_empty).and_then(|is_empty| {
            _ = began.send(());
            stdin.take(if is_empty { 0 } else { (MAX_INPUT_MIB << 20) + 1 }).read_to_end(&mut bytes)
        });
        _ = ended.send(read.map(|_| bytes));
    });
    if !required && beginning.recv_timeout(FIRST_BYTE_WAIT) == Err(mpsc::RecvTimeoutError::Timeout)
    {
        report::warning(format_args!(
            "read no input, because stdin was silent for {FIRST_BYTE_WAIT:?}. Redirect slow input \
             from a file, or add < /dev/null to skip this wait"
        ));
        return Ok(String::new());
    }
    let read = end.recv_timeout(FIRST_BYTE_WAIT).or_else(|_| {
        report::error("reading stdin until it ends");
        end.recv().map_err(|error| error.to_string())
    })?;
    match read {
        Ok(bytes) => text(bytes),
        // `nohup` leaves a stdin that cannot be read.
        Err(error) if !required => {
            report::warning(format_args!("read no input from stdin: {error}"));
            Ok(String::new())
        }
        Err(error) => Err(format!("cannot read the prompt from stdin: {error}")),
    }
}

fn text(bytes: Vec<u8>) -> Result<String, String> {
    if bytes.len() as u64 > MAX_INPUT_MIB << 20 {
        return Err(format!(
            "stdin holds more than {MAX_INPUT_MIB} MiB. Save it as a file, and name that in the prompt"
        ));
    }
    let text = String::from_utf8(bytes).map_err(|error| {
        let offset = error.utf8_error().valid_up_to();
        format!("stdin is not UTF-8 text (at byte {offset}). Convert it, for example with iconv")
    })?;
    Ok(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned())
}
