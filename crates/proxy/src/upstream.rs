//! The user's own proxy, which pinfold's chains through.

use std::io;
use std::net::SocketAddr;

use bytes::Bytes;
use fast_socks5::client::{Config, Socks5Stream};
use fast_socks5::util::target_addr::TargetAddr;
use fast_socks5::{AuthenticationMethod, Socks5Command};
use http_body_util::Empty;
use hyper::header::{HOST, HeaderMap, PROXY_AUTHORIZATION};
use hyper::{Request, Uri};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use pinfold_policy::Host;
use tokio::net::TcpStream;

use crate::Error;
use crate::gate::Target;
use crate::stream::Stream;
use crate::tls::Tls;

/// Which proxy serves which hosts. The default is none.
#[derive(Default)]
pub struct Upstream(Option<Matcher>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    PlainHttp,
    Tunnel,
}

impl Upstream {
    /// Reads `http_proxy`, `https_proxy`, `all_proxy` and `no_proxy`, in lower case or else upper.
    pub fn from_variables<'a>(variable: impl Fn(&str) -> Option<&'a str>) -> Result<Self, Error> {
        let either = |name: &str| {
            let values = [variable(&name.to_lowercase()), variable(name)].into_iter().flatten();
            values.map(str::trim).find(|value| !value.is_empty()).unwrap_or_default()
        };
        // One that cannot be used is an error, since traffic would otherwise go around it.
        let proxy = |name| match either(name) {
            "" => Ok(""),
            url => Hop::of(url).map(|_| url).ok_or(Error::Upstream(name)),
        };
        let (http, https, all) = (proxy("HTTP_PROXY")?, proxy("HTTPS_PROXY")?, proxy("ALL_PROXY")?);
        let matcher = Matcher::builder().http(http).https(https).all(all).no(either("NO_PROXY"));
        Ok(Self(Some(matcher.build_lossy())))
    }

    pub(crate) fn hop_to(&self, target: &Target, purpose: Purpose) -> Option<Hop> {
        // Another machine's loopback is not this one's.
        let is_here = match &target.host {
            Host::Address(address) => address.is_loopback(),
            Host::Name(_) => target.host.is_local(),
        };
        let scheme = if purpose == Purpose::PlainHttp { "http" } else { "https" };
        let uri = format!("{scheme}://{target}").parse().ok().filter(|_| !is_here)?;
        Hop::new(self.0.as_ref()?.intercept(&uri)?)
    }
}

pub(crate) struct Hop {
    pub place: Target,
    protocol: Protocol,
    login: Intercept,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Protocol {
    Http,
    Https,
    /// `socks5`, which is given an address.
    SocksByAddress,
    /// `socks5h`, which is given the name.
    SocksByName,
}

impl Hop {
    /// The proxy at `url`.
    pub fn of(url: &str) -> Option<Self> {
        let matcher = Matcher::builder().all(url).build_lossy();
        Self::new(matcher.intercept(&Uri::from_static("http://any"))?)
    }

    fn new(login: Intercept) -> Option<Self> {
        let (protocol, usual_port) = match login.uri().scheme_str()? {
            "http" => (Protocol::Http, 80),
            "https" => (Protocol::Https, 443),
            "socks5" => (Protocol::SocksByAddress, 1080),
            "socks5h" => (Protocol::SocksByName, 1080),
            _ => return None,
        };
        let place = crate::http::target_of(login.uri().authority()?, Some(usual_port))?;
        Some(Self { place, protocol, login })
    }

    /// Whether it is sent requests, not asked for a tunnel. Few let one be opened to port 80.
    pub fn takes_requests(&self, purpose: Purpose) -> bool {
        purpose == Purpose::PlainHttp && matches!(self.protocol, Protocol::Http | Protocol::Https)
    }

    pub fn log_in(&self, headers: &mut HeaderMap) {
        headers.extend(self.login.basic_auth().map(|login| (PROXY_AUTHORIZATION, login.clone())));
    }

    /// Takes a connection to this proxy as far as `purpose` needs. `address` is the target's, if
    /// this machine knows it.
    pub async fn lead(
        &self,
        stream: TcpStream,
        tls: &Tls,
        target: &Target,
        address: Option<SocketAddr>,
        purpose: Purpose,
    ) -> io::Result<Stream> {
        let stream: Stream = match (self.protocol, address, &target.host) {
            (Protocol::Http, ..) => Box::new(stream),
            (Protocol::Https, ..) => tls.connect(&self.place.host, Box::new(stream)).await?,
            (Protocol::SocksByAddress, Some(address), _) | (_, Some(address), Host::Address(_)) => {
                return self.ask_by_socks(stream, TargetAddr::Ip(address)).await;
            }
            (.., host) => {
                let named = TargetAddr::Domain(host.bare(), target.port);
                return self.ask_by_socks(stream, named).await;
            }
        };
        if self.takes_requests(purpose) { Ok(stream) } else { self.tunnel(stream, target).await }
    }

    /// Asks an HTTP proxy for a tunnel.
    pub async fn tunnel(&self, stream: Stream, target: &Target) -> io::Result<Stream> {
        let request = Request::connect(target.to_string()).header(HOST, target.to_string());
        let mut request = request.body(Empty::<Bytes>::new()).map_err(io::Error::other)?;
        self.log_in(request.headers_mut());
        let handshake = hyper::client::conn::http1::handshake(TokioIo::new(stream));
        let (mut sender, connection) = handshake.await.map_err(io::Error::other)?;
        tokio::spawn(connection.with_upgrades());
        let response = sender.send_request(request).await.map_err(io::Error::other)?;
        if !response.status().is_success() {
            let reason = crate::http::reason_in(response.headers());
            let status = || format!("it answered {}", response.status());
            return Err(io::Error::other(reason.map_or_else(status, str::to_owned)));
        }
        let upgraded = hyper::upgrade::on(response).await.map_err(io::Error::other)?;
        Ok(Box::new(TokioIo::new(upgraded)))
    }

    async fn ask_by_socks(&self, stream: TcpStream, target: TargetAddr) -> io::Result<Stream> {
        let login = self.login.raw_auth().map(|(user, password)| AuthenticationMethod::Password {
            username: user.to_owned(),
            password: password.to_owned(),
        });
        // The library's error would repeat the user's name.
        let greeted = Socks5Stream::use_stream(stream, login, Config::default()).await;
        let mut socks = greeted.map_err(|_| io::Error::other("it refused the SOCKS5 login"))?;
        socks.request(Socks5Command::TCPConnect, target).await.map_err(io::Error::other)?;
        Ok(Box::new(socks.get_socket()))
    }
}
