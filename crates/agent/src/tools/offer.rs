//! How the tools are described to the model. Their names are those that models were trained on.

use pinfold_model::Tool;
use serde_json::{Value, json};

use super::Tools;

const APPLY_PATCH: &str = "\
Adds, changes, moves and deletes files. The patch applies whole or not at all. Its format:

*** Begin Patch
*** Add File: new.txt
+every line of the new file
*** Update File: src/app.py
*** Move to: src/main.py
@@ def greet():
 an unchanged line
-a line to remove
+a line to add
*** Delete File: old.txt
*** End Patch

Paths are relative to the working folder. `Move to` is optional. Each hunk starts with `@@`, \
optionally followed by an earlier line that locates it. Give about three unchanged lines around \
each change, and no line numbers. `*** End of File` after a hunk ties it to the file's end.";

impl Tools {
    pub fn offered(&self) -> Vec<Tool> {
        let max_output_tokens = field("integer", "Longer output loses its middle. Default 10000.");
        let mut exec_command = json!({
            "cmd": field("string", "The command line."),
            "workdir": field("string", "Where to run it. Default: the working folder."),
            "shell": field("string", "Another shell to run it with."),
            "tty": field("boolean", "Give it a terminal, which it needs in order to take input."),
            "yield_time_ms": field("integer", "How long to wait for its end. Default 10000."),
            "max_output_tokens": max_output_tokens,
        });
        if self.allow_login_shell {
            exec_command["login"] = field("boolean", "Run the shell's profile first.");
        }
        if self.approvals.takes_wishes() {
            for (name, schema) in super::wish::Arguments::offered() {
                exec_command[name] = schema;
            }
        }
        let write_stdin = json!({
            "session_id": field("integer", "The session ID that exec_command gave."),
            "chars": field("string", "What to type: \\n is Enter, \\u0003 is Ctrl-C."),
            "yield_time_ms": field("integer", "How long to wait. Default 250, or 10000 if empty."),
            "max_output_tokens": max_output_tokens,
        });
        let step = json!({
            "step": { "type": "string" },
            "status": { "type": "string", "enum": ["pending", "in_progress", "completed"] },
        });
        let plan = json!({ "type": "array", "items": object(step, &["step", "status"]) });
        let patch = object(json!({ "input": field("string", "The whole patch.") }), &["input"]);
        let mut tools = vec![
            tool(
                "exec_command",
                "Runs a command in a new shell, and returns its output. If it has not ended \
                 after yield_time_ms it keeps running, and you get a session ID for write_stdin.",
                object(exec_command, &["cmd"]),
            ),
            tool(
                "write_stdin",
                "Types into a running command, and returns its new output. With empty chars it \
                 only waits for the command.",
                object(write_stdin, &["session_id"]),
            ),
            Tool { freeform: true, ..tool("apply_patch", APPLY_PATCH, patch) },
            tool(
                "update_plan",
                "Shows the user your plan. Send every step each time, with one in progress.",
                object(json!({ "plan": plan }), &["plan"]),
            ),
            tool(
                "view_image",
                "Lets you see a PNG, JPEG, GIF or WebP file.",
                object(json!({ "path": { "type": "string" } }), &["path"]),
            ),
        ];
        tools.extend(self.skill_tool());
        tools
    }
}

pub(super) fn tool(name: &str, description: &str, parameters: Value) -> Tool {
    Tool { name: name.to_owned(), description: description.to_owned(), parameters, freeform: false }
}

pub(super) fn object(properties: Value, required: &[&str]) -> Value {
    json!({
        "type": "object", "properties": properties, "required": required,
        "additionalProperties": false,
    })
}

pub(super) fn field(kind: &str, description: &str) -> Value {
    json!({ "type": kind, "description": description })
}
