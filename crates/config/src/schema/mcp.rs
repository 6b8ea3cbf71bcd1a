//! `[mcp_servers.NAME]`.

use std::collections::BTreeMap;
use std::time::Duration;

use pinfold_policy::Profile;

use crate::document::Value;
use crate::field::{Field, Reference, Table, set};
use crate::values::{self, any_text, header_name, non_empty, variable_name};
use crate::{
    Error, McpApproval, McpEndpoint, McpOptions, McpProgram, McpServer, McpSettings,
    McpToolOptions, McpTransport, Secret,
};

const LONGEST_GRACE_MS: u32 = 3_600_000;

#[derive(Default)]
pub(crate) struct McpKeys {
    servers: BTreeMap<String, ServerKeys>,
    startup_grace: Option<Duration>,
}

struct ServerKeys {
    /// What to say if no layer gives it a transport.
    incomplete: Error,
    program: McpProgram,
    permissions: Option<Reference>,
    endpoint: McpEndpoint,
    options: McpOptions,
}

impl McpKeys {
    pub fn read(&mut self, field: Field<'_>) -> Result<(), Error> {
        for one in field.entries()? {
            let name = values::server_name(one.name).map_err(|problem| one.error(problem))?;
            let keys = self.servers.entry(name).or_insert_with(|| ServerKeys {
                incomplete: one.error("give the server a `command` or a `url`"),
                program: McpProgram::default(),
                permissions: None,
                endpoint: McpEndpoint::new(""),
                options: McpOptions::default(),
            });
            one.read(&KEYS, keys)?;
            if keys.mixes_transports() {
                return Err(one.error(
                    "a server has either `command`, with `args`, `env`, `env_vars`, `cwd` and \
                     `permissions`, or `url`, with its token and headers; remove the others",
                ));
            }
        }
        Ok(())
    }

    pub fn read_grace(&mut self, field: Field<'_>) -> Result<(), Error> {
        let time = field.parse(|text| values::number_between(text, 0, LONGEST_GRACE_MS));
        set(&mut self.startup_grace, time.map(milliseconds))
    }

    /// Every variable that holds some server's token.
    pub fn key_variables(&self) -> impl Iterator<Item = String> {
        let endpoints = self.servers.values().map(|keys| &keys.endpoint);
        endpoints
            .flat_map(|it| it.bearer_token_env_var.iter().chain(it.header_variables.values()))
            .cloned()
    }

    pub fn settings(
        &self,
        mut profile: impl FnMut(&Reference) -> Result<Profile, Error>,
    ) -> Result<McpSettings, Error> {
        let mut settings = McpSettings::default();
        settings.startup_grace = self.startup_grace.unwrap_or(settings.startup_grace);
        for (name, keys) in &self.servers {
            let transport = if !keys.endpoint.url.expose().is_empty() {
                McpTransport::Http(keys.endpoint.clone())
            } else if !keys.program.command.is_empty() {
                let permissions = keys.permissions.as_ref().map(&mut profile).transpose()?;
                let permissions = permissions.map(Box::new);
                McpTransport::Stdio(McpProgram { permissions, ..keys.program.clone() })
            } else {
                return Err(keys.incomplete.clone());
            };
            let server = McpServer { transport, options: keys.options.clone() };
            settings.servers.insert(name.clone(), server);
        }
        Ok(settings)
    }
}

impl ServerKeys {
    fn mixes_transports(&self) -> bool {
        (self.program != McpProgram::default() || self.permissions.is_some())
            && self.endpoint != McpEndpoint::new("")
    }
}

static KEYS: Table<ServerKeys> = Table {
    keys: &[
        ("command", |s, f| set(&mut s.program.command, f.parse(non_empty))),
        ("args", |s, f| set(&mut s.program.args, f.list(any_text))),
        ("env", |s, f| {
            f.extend(&mut s.program.env, variable_name, |v| v.parse(any_text).map(Secret::new))
        }),
        ("env_vars", |s, f| set(&mut s.program.env_vars, passed_on(f))),
        ("cwd", |s, f| set(&mut s.program.cwd, f.parse(values::path).map(|it| Some(it.into())))),
        ("permissions", |s, f| set(&mut s.permissions, f.reference())),
        ("url", |s, f| set(&mut s.endpoint.url, f.parse(values::server_url).map(Secret::new))),
        ("bearer_token_env_var", |s, f| {
            set(&mut s.endpoint.bearer_token_env_var, f.parse(variable_name))
        }),
        ("bearer_token", |_, f| {
            Err(f.error("put the token in a variable, and name that in `bearer_token_env_var`"))
        }),
        ("http_headers", |s, f| {
            f.extend(&mut s.endpoint.headers, header_name, super::providers::secret)
        }),
        ("env_http_headers", |s, f| {
            f.extend(&mut s.endpoint.header_variables, header_name, |v| v.parse(variable_name))
        }),
        ("enabled", |s, f| set(&mut s.options.enabled, f.flag())),
        ("required", |s, f| set(&mut s.options.required, f.flag())),
        ("startup_timeout_sec", |s, f| set(&mut s.options.startup_timeout, seconds(f))),
        ("startup_timeout_ms", |s, f| match f.has_sibling("startup_timeout_sec") {
            true => f.ignore(),
            false => {
                set(&mut s.options.startup_timeout, f.parse(values::positive).map(milliseconds))
            }
        }),
        ("tool_timeout_sec", |s, f| set(&mut s.options.tool_timeout, seconds(f))),
        ("enabled_tools", |s, f| set(&mut s.options.enabled_tools, f.list(non_empty))),
        ("disabled_tools", |s, f| set(&mut s.options.disabled_tools, f.list(non_empty))),
        ("default_tools_approval_mode", |s, f| set(&mut s.options.approval, f.parse(approval))),
        ("tools", |s, f| {
            let tools = &mut s.options.tools;
            f.entries()?.try_for_each(|it| it.read(&TOOL, tools.entry(it.name.into()).or_default()))
        }),
        // Ignoring it would start here what was meant for another machine.
        ("environment_id", |_, f| match f.text()? {
            "local" => Ok(()),
            _ => f.refuse("remove it, and reach the other machine in `command`, as with ssh"),
        }),
    ],
    #[rustfmt::skip]
    ignored: &[
        "auth", "http_headers_helper", "name", "oauth", "oauth_resource", "omit_tools_from",
        "scopes", "startup_readiness", "supports_parallel_tool_calls",
        "tool_input_schema_max_bytes", "type",
    ],
};

static TOOL: Table<McpToolOptions> = Table {
    keys: &[
        ("approval_mode", |t, f| set(&mut t.approval, f.parse(approval))),
        ("output_token_limit", |t, f| set(&mut t.output_token_limit, f.parse(values::positive))),
    ],
    ignored: &[],
};

fn approval(text: &str) -> Result<McpApproval, String> {
    use McpApproval::{Always, Auto, Never, UnlessReadOnly};
    let (auto, writes) = (("auto", Auto), ("writes", UnlessReadOnly));
    values::choice(text, &[auto, writes, ("prompt", Always), ("approve", Never)])
}

/// Each is `"NAME"`, or `{ name = "NAME", source = "local" }`.
fn passed_on(list: Field<'_>) -> Result<Vec<String>, Error> {
    let name = |item: Field<'_>| {
        if let Some(source) = item.child("source") {
            source.parse(|text| values::choice(text, &[("local", ())]))?;
        }
        item.child("name").unwrap_or(item).parse(variable_name)
    };
    list.items()?.map(name).collect()
}

fn seconds(field: Field<'_>) -> Result<Duration, Error> {
    match field.value() {
        Value::Fraction(seconds) => values::duration(&format!("{:.0}ms", seconds * 1000.0))
            .map_err(|problem| field.error(problem)),
        _ => field.parse(values::duration),
    }
}

fn milliseconds(count: u32) -> Duration {
    Duration::from_millis(count.into())
}
