//! MCP servers, ready to be started.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use pinfold_policy::Profile;

use crate::Secret;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct McpSettings {
    pub servers: BTreeMap<String, McpServer>,
    /// For how long after a thread's start its turns wait for servers that are not `required`.
    pub startup_grace: Duration,
}

impl Default for McpSettings {
    fn default() -> Self {
        Self { servers: BTreeMap::new(), startup_grace: Duration::from_secs(3) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct McpServer {
    pub transport: McpTransport,
    pub options: McpOptions,
}

/// With the default options.
impl From<McpTransport> for McpServer {
    fn from(transport: McpTransport) -> Self {
        Self { transport, options: McpOptions::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum McpTransport {
    Stdio(McpProgram),
    Http(McpEndpoint),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct McpProgram {
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, Secret>,
    /// The variables that are passed on from pinfold's own environment.
    pub env_vars: Vec<String>,
    /// Absolute, or relative to the workspace.
    pub cwd: Option<PathBuf>,
    /// With none, it runs outside the sandbox.
    pub permissions: Option<Box<Profile>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct McpEndpoint {
    /// Some carry a key in their query.
    pub url: Secret,
    pub bearer_token_env_var: Option<String>,
    pub headers: BTreeMap<String, Secret>,
    /// The variable that holds each header's value.
    pub header_variables: BTreeMap<String, String>,
}

impl McpEndpoint {
    pub fn new(url: impl Into<String>) -> Self {
        let (headers, header_variables) = Default::default();
        Self { url: Secret::new(url), bearer_token_env_var: None, headers, header_variables }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct McpOptions {
    pub enabled: bool,
    /// Whether a turn waits for the server, and fails without it.
    pub required: bool,
    pub startup_timeout: Duration,
    pub tool_timeout: Duration,
    pub enabled_tools: Option<Vec<String>>,
    pub disabled_tools: Vec<String>,
    pub approval: McpApproval,
    pub tools: BTreeMap<String, McpToolOptions>,
}

impl Default for McpOptions {
    fn default() -> Self {
        Self {
            enabled: true,
            required: false,
            startup_timeout: Duration::from_secs(30),
            tool_timeout: Duration::from_secs(300),
            enabled_tools: None,
            disabled_tools: Vec::new(),
            approval: McpApproval::Auto,
            tools: BTreeMap::new(),
        }
    }
}

impl McpOptions {
    pub fn offers(&self, tool: &str) -> bool {
        let lists = |names: &Vec<String>| names.iter().any(|name| name == tool);
        self.enabled_tools.as_ref().is_none_or(lists) && !lists(&self.disabled_tools)
    }

    pub fn approval_of(&self, tool: &str) -> McpApproval {
        self.tools.get(tool).and_then(|own| own.approval).unwrap_or(self.approval)
    }

    pub fn needs_approval(&self, tool: &str, read_only: bool) -> bool {
        match self.approval_of(tool) {
            McpApproval::Always => true,
            McpApproval::Auto | McpApproval::UnlessReadOnly => !read_only,
            McpApproval::Never => false,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct McpToolOptions {
    pub approval: Option<McpApproval>,
    pub output_token_limit: Option<u32>,
}

/// When the user is asked before a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum McpApproval {
    /// As `UnlessReadOnly`, but not where the user has turned off both sandbox and approvals.
    Auto,
    Always,
    UnlessReadOnly,
    Never,
}
