//! Connections that wait for the user, and rules that change.

use std::io::Write;
use std::sync::{Arc, mpsc};

use pinfold_policy::Denial;
use pinfold_proxy::{Observer, Pending};
use pinfold_testkit::eventually;
use tokio::sync::oneshot;

use crate::rig::*;
use crate::site::{PAGE, Site, echo, listen, read_message};

type Question = (Denial, oneshot::Sender<bool>);

struct User(mpsc::Sender<Question>);

impl Observer for User {
    fn denied(&self, _: Denial) {}

    fn ask(&self, denial: Denial) -> Pending<bool> {
        let (answer, answered) = oneshot::channel();
        self.0.send((denial, answer)).unwrap();
        Box::pin(async { answered.await.unwrap() })
    }
}

fn asking() -> (Rig, mpsc::Receiver<Question>) {
    let (sender, questions) = mpsc::channel();
    let rig = Rig::with(&[], |settings| {
        settings.rules = managed(&["a.test", "127.0.0.1"], &["never.test"]);
        settings.observer = Some(Arc::new(User(sender)));
    });
    (rig, questions)
}

#[test]
fn a_connection_waits_for_its_answer_and_holds_up_no_other() {
    let ((rig, questions), site) = (asking(), Site::plain());
    for (allow, wanted) in [(true, 200), (false, 403)] {
        let mut held = connect(rig.address);
        write!(held, "GET http://b.test:{}/ HTTP/1.1\r\n\r\n", site.port).unwrap();
        let (denial, answer) = questions.recv().unwrap();
        assert_eq!(denial.grant, format!("--allow-host b.test:{}", site.port));
        assert_eq!(rig.get("a.test", site.port, ""), PAGE);
        answer.send(allow).unwrap();
        assert_eq!(status(&read_message(held).unwrap()), wanted);
    }
    assert_eq!(status(&rig.get("never.test", site.port, "")), 403);
    assert!(questions.try_recv().is_err());
}

#[test]
fn a_question_goes_when_its_client_does() {
    let (rig, questions) = asking();
    let mut held = connect(rig.address);
    held.write_all(b"CONNECT b.test:443 HTTP/1.1\r\n\r\n").unwrap();
    let (_, answer) = questions.recv().unwrap();
    drop(held);
    assert!(eventually(|| answer.is_closed()));
}

#[test]
fn new_rules_end_only_the_connections_that_they_forbid() {
    let (rig, port) = (Rig::allowing(&["a.test", "b.test"]), listen(echo));
    let [mut kept, mut ended] = ["a.test", "b.test"].map(|name| rig.tunnel(name, port));
    assert_echoes(&mut ended);
    rig.proxy.set_rules(managed(&["a.test", "c.test", "127.0.0.1"], &[]));
    assert_eq!(rest(ended), b"");
    assert_echoes(&mut kept);
    assert_echoes(&mut rig.tunnel("c.test", port));
}
