//! Keys of Codex CLI 0.177 that pinfold has no use for.
//!
//! Most are ignored with a warning. One that forbids something there is refused instead.

use super::Config;
use crate::Error;
use crate::document::Value;
use crate::field::Field;
use crate::values::choice;

#[rustfmt::skip]
pub(super) const TOP_LEVEL: &[&str] = &[
    "agents", "allow_symlinked_codex_home", "analytics", "approvals_reviewer", "apps",
    "apps_mcp_product_sku", "audio", "auto_review", "background_terminal_max_timeout",
    "browser_use", "chatgpt_base_url", "check_for_update_on_startup",
    "cloud", "code_mode", "commit_attribution", "compact_prompt", "computer_use", "daybreak",
    "desktop", "developer_instructions", "disable_paste_burst", "disable_response_storage",
    "experimental_compact_prompt_file", "experimental_instructions_file",
    "experimental_realtime_start_instructions", "experimental_realtime_webrtc_call_base_url",
    "experimental_realtime_ws_backend_prompt", "experimental_realtime_ws_base_url",
    "experimental_realtime_ws_model", "experimental_realtime_ws_startup_context",
    "experimental_thread_store", "experimental_thread_store_endpoint",
    "experimental_use_freeform_apply_patch", "experimental_use_unified_exec_tool", "feedback",
    "file_opener", "forced_chatgpt_workspace_id", "forced_login_method", "ghost_snapshot", "goals",
    "hide_agent_reasoning", "include_apps_instructions",
    "include_collaboration_mode_instructions", "include_environment_context",
    "include_environment_context_time", "include_permissions_instructions", "instructions",
    "js_repl_node_module_dirs", "js_repl_node_path", "log_dir", "marketplaces",
    "mcp_enterprise_managed_auth", "mcp_oauth_callback_port", "mcp_oauth_callback_url",
    "mcp_oauth_credentials_store", "memories",
    "model_auto_compact_token_limit_scope", "model_catalog_json",
    "model_instructions_file", "model_post_turn_compact_threshold_percent",
    "model_reasoning_summary", "model_supports_reasoning_summaries", "model_verbosity", "notice",
    "notify", "orchestrator", "otel", "personality", "plan_mode_reasoning_effort", "plugins",
    "project_doc_fallback_filenames", "project_doc_max_bytes", "project_root_markers", "projects",
    "realtime", "responses", "responses_api_metadata", "review_model", "rollout_trace",
    "service_tier", "show_raw_agent_reasoning", "skills", "sqlite_home",
    "suppress_unstable_features_warning", "thread_unload_delay_secs", "tool_output_token_limit",
    "tool_suggest", "windows_wsl_setup_acknowledged", "zsh_path",
];

#[rustfmt::skip]
pub(super) const PROVIDER: &[&str] = &[
    "auth", "aws", "capabilities", "credential_file", "experimental_bearer_token", "gateway_oauth",
    "location", "model_catalog_url", "project_id", "requires_openai_auth",
    "supports_standalone_web_search", "supports_websockets", "websocket_connect_timeout_ms",
];

#[rustfmt::skip]
pub(super) const NETWORK: &[&str] = &[
    "allow_upstream_proxy", "dangerously_allow_all_unix_sockets",
    "dangerously_allow_non_loopback_proxy", "enable_socks5", "enable_socks5_udp", "proxy_url",
    "socks_url", "transparent_tcp",
];

pub(super) fn tools(config: &mut Config, field: Field<'_>) -> Result<(), Error> {
    for tool in field.entries()? {
        match (tool.name, tool.value()) {
            ("web_search", Value::Flag(on)) => config.model.search.live = *on,
            ("web_search", _) if tool.child("allowed_domains").is_some() => {
                tool.refuse("remove it, or set `web_search = \"disabled\"`")?;
            }
            _ => tool.ignore()?,
        }
    }
    Ok(())
}

pub(super) fn features(config: &mut Config, field: Field<'_>) -> Result<(), Error> {
    for feature in field.entries()? {
        let switch = feature.child("enabled").unwrap_or(feature);
        let off = matches!(switch.value(), Value::Flag(false));
        match feature.name {
            "network_proxy" if !off => {
                feature.refuse("list the hosts under `permissions.NAME.network.domains`")?;
            }
            "shell_snapshot" => config.shell_snapshot = Some(switch.flag()?),
            "shell_tool" if off => feature.refuse("remove it, and use `:read-only`")?,
            "web_search" | "web_search_request" => config.model.search.live = switch.flag()?,
            "web_search_cached" => config.model.search.cached = switch.flag()?,
            _ => feature.ignore()?,
        }
    }
    Ok(())
}

/// Some hooks can veto a command.
pub(super) fn hooks(_: &mut Config, field: Field<'_>) -> Result<(), Error> {
    let vetoes = ["PermissionRequest", "PreModelRequest", "PreToolUse", "UserPromptSubmit"];
    match field.entries()?.find(|event| vetoes.contains(&event.name)) {
        Some(event) => event.refuse("remove it, and say what it forbids in a permission profile"),
        None => field.ignore(),
    }
}

/// `limited` allows only requests that read.
pub(super) fn network_mode<T>(_: &mut T, field: Field<'_>) -> Result<(), Error> {
    match field.parse(|text| choice(text, &[("full", false), ("limited", true)]))? {
        true => field.refuse("remove it if the allowed hosts may receive any request"),
        false => Ok(()),
    }
}
