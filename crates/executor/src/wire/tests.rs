use std::io::{self, BufReader, PipeReader, PipeWriter, Write};
use std::sync::{Arc, RwLock};
use std::thread;
use std::time::Duration;

use proptest::prelude::*;

use super::frame::{self, Frame};
use super::server::MAX_OPEN_CALLS;
use super::*;

const LONG: Duration = Duration::from_secs(30);

type TestClient = Client<Result<String, String>>;

/// A client, and the ends of a server that the test plays.
fn connect() -> (TestClient, PipeReader, PipeWriter) {
    let ((input, to_server), (from_server, output)) = (io::pipe().unwrap(), io::pipe().unwrap());
    (Client::new(to_server, from_server).unwrap(), input, output)
}

/// A server that echoes, and holds back `slow` while `gate` is locked.
fn echo(gate: &Arc<RwLock<()>>) -> TestClient {
    let (client, input, output) = connect();
    let gate = Arc::clone(gate);
    let handle = move |text: String| -> Answer<String, String> {
        let gate = Arc::clone(&gate);
        match text.as_str() {
            "slow" => Answer::later(move || Ok(gate.read().map(|_| text).unwrap())),
            _ => Answer::Now(Ok(text)),
        }
    };
    thread::spawn(move || serve(BufReader::new(input), output, handle));
    client
}

#[test]
fn slow_calls_hold_up_no_other_and_are_bounded() {
    let gate = Arc::default();
    let client = echo(&gate);
    let closed = gate.write().unwrap();
    let slow: Vec<_> = (0..MAX_OPEN_CALLS).map(|_| client.send(&"slow").unwrap()).collect();
    assert_eq!(client.send(&"quick").unwrap().wait(LONG), Ok(Ok("quick".into())));
    let one_too_many = client.send(&"slow").unwrap().wait(LONG).unwrap();
    assert!(one_too_many.unwrap_err().contains("open already"));
    drop(closed);
    for call in slow {
        assert_eq!(call.wait(LONG), Ok(Ok("slow".into())));
    }
}

#[test]
fn a_bad_answer_fails_this_call_and_the_next() {
    let cases = [
        ("not json\n", Fault::Garbled),
        ("{\"id\":1,\"body\":7}\n", Fault::Garbled),
        ("{\"id\":9,\"body\":{\"Ok\":\"nobody asked\"}}\n", Fault::Garbled),
        ("{\"id\":1,\"bo", Fault::Closed),
    ];
    for (answer, fault) in cases {
        let (client, _input, mut output) = connect();
        let call = client.send(&"hello").unwrap();
        output.write_all(answer.as_bytes()).unwrap();
        drop(output);
        assert_eq!(call.wait(LONG), Err(fault), "{answer}");
        assert_eq!(client.send(&"again").unwrap().wait(LONG), Err(fault), "{answer}");
    }
}

#[test]
fn an_endless_line_is_cut_off() {
    let mut endless = BufReader::new(io::repeat(b' '));
    assert_eq!(frame::read::<String>(&mut endless), Err(Fault::Oversized));
}

#[test]
fn a_frame_of_too_many_values_is_not_parsed() {
    let line = format!("{{\"id\":1,\"body\":[{}0]}}\n", "0,".repeat(frame::MAX_FRAME_VALUES));
    assert_eq!(frame::read::<Vec<u8>>(&mut line.as_bytes()), Err(Fault::Oversized));
}

#[test]
fn a_server_that_does_not_even_read_is_given_up_on() {
    let (client, _input, _output) = connect();
    let more_than_a_pipe_holds = "x".repeat(2 << 20);
    let call = client.send(&more_than_a_pipe_holds).unwrap();
    assert_eq!(call.wait(Duration::ZERO), Err(Fault::Silent));
    assert!(client.is_broken());
}

proptest! {
    #![proptest_config(pinfold_testkit::seeded(256))]

    #[test]
    fn frames_come_back_as_sent(frames in prop::collection::vec((any::<u64>(), "(?s).{0,20}|\n\r"), 0..4)) {
        let bytes: Vec<u8> = frames.iter().flat_map(|(id, body)| frame::encode(*id, body).unwrap()).collect();
        let mut input = bytes.as_slice();
        for (id, body) in frames {
            prop_assert_eq!(frame::read(&mut input), Ok(Frame { id, body }));
        }
        prop_assert_eq!(frame::read::<String>(&mut input), Err(Fault::Closed));
    }

    #[test]
    fn noise_is_a_fault(noise: Vec<u8>) {
        prop_assert!(frame::read::<String>(&mut noise.as_slice()).is_err());
    }
}
