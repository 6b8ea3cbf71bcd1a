//! A server's settings, for people and as JSON. The values of variables and headers stay hidden.

use std::collections::BTreeMap;

use pinfold_config::{McpApproval, McpServer, McpSettings, McpTransport, Secret};
use serde_json::{Value, json};

use crate::report::json_line;

const HIDDEN: &str = "[hidden]";

pub fn list(all: &McpSettings, json: bool) -> String {
    if json {
        return json_line(&all.servers.iter().map(|(name, it)| shape(name, it)).collect());
    }
    let Some(width) = all.servers.keys().map(|name| name.chars().count()).max() else {
        return "No MCP servers are configured. Add one with `pinfold mcp add NAME -- COMMAND`."
            .to_owned();
    };
    let row = |(name, server): (&String, &McpServer)| {
        let state = if server.options.enabled { "enabled" } else { "disabled" };
        let what = match &server.transport {
            McpTransport::Http(endpoint) => public(&endpoint.url),
            McpTransport::Stdio(program) => {
                let walls = program.permissions.as_ref().map_or("no sandbox", |it| &it.name);
                let words = [&program.command].into_iter().chain(&program.args);
                format!("{} ({walls})", words.cloned().collect::<Vec<_>>().join(" "))
            }
        };
        format!("{name:width$}  {state:8}  {what}")
    };
    all.servers.iter().map(row).collect::<Vec<_>>().join("\n")
}

pub fn one(name: &str, server: &McpServer, json: bool) -> String {
    let shape = shape(name, server);
    if json {
        return json_line(&shape);
    }
    let is_set = |value: &Value| ![Value::Null, json!([]), json!({})].contains(value);
    let tables = [&shape["transport"], &shape].into_iter().filter_map(Value::as_object);
    let keys = tables.flatten().filter(|(key, _)| !matches!(key.as_str(), "name" | "transport"));
    let lines = keys.filter(|(_, it)| is_set(it)).map(|(key, it)| format!("\n  {key}: {it}"));
    [name.to_owned()].into_iter().chain(lines).collect()
}

/// As `codex mcp list --json` has it.
fn shape(name: &str, McpServer { transport, options }: &McpServer) -> Value {
    let hidden =
        |all: &BTreeMap<String, Secret>| all.keys().map(|it| (it, HIDDEN)).collect::<Value>();
    let transport = match transport {
        McpTransport::Stdio(program) => json!({
            "type": "stdio",
            "command": program.command,
            "args": program.args,
            "env": hidden(&program.env),
            "env_vars": program.env_vars,
            "cwd": program.cwd.as_ref().map(|folder| folder.to_string_lossy()),
            "permissions": program.permissions.as_ref().map(|profile| &profile.name),
        }),
        McpTransport::Http(endpoint) => json!({
            "type": "streamable_http",
            "url": public(&endpoint.url),
            "bearer_token_env_var": endpoint.bearer_token_env_var,
            "http_headers": hidden(&endpoint.headers),
            "env_http_headers": endpoint.header_variables,
        }),
    };
    let tools = options.tools.iter().map(|(name, own)| {
        let (mode, limit) = (own.approval.map(mode), own.output_token_limit);
        (name, json!({ "approval_mode": mode, "output_token_limit": limit }))
    });
    json!({
        "name": name,
        "enabled": options.enabled,
        "required": options.required,
        "transport": transport,
        "startup_timeout_sec": options.startup_timeout.as_secs_f64(),
        "tool_timeout_sec": options.tool_timeout.as_secs_f64(),
        "enabled_tools": options.enabled_tools,
        "disabled_tools": options.disabled_tools,
        "default_tools_approval_mode": mode(options.approval),
        "tools": tools.collect::<Value>(),
    })
}

fn mode(approval: McpApproval) -> &'static str {
    match approval {
        McpApproval::Always => "prompt",
        McpApproval::Auto => "auto",
        McpApproval::UnlessReadOnly => "writes",
        McpApproval::Never => "approve",
    }
}

fn public(url: &Secret) -> String {
    pinfold_mcp::public_url(url).unwrap_or_else(|| HIDDEN.to_owned())
}
