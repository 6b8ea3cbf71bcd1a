/** The model, the context left, and what the sandbox really enforces. */

import { togglePanel } from "../actions.ts";
import type { Info, View } from "../protocol.ts";
import { counted, prose } from "../text.ts";
import { Icon } from "./parts.tsx";

export function StatusLine({ info, context }: Pick<View, "info" | "context">) {
  const isOpen = info.hosts.includes("*");
  const tone = info.backend ? (isOpen ? "wary" : "good") : "bad";
  return (
    <footer class="status">
      <button type="button" class={`quiet small ${tone}`} onClick={() => togglePanel("details")}>
        <Icon name={info.backend ? "shield" : "warning"} />
        {walls(info)}
      </button>
      <button
        type="button"
        class="quiet small"
        title="Model and permissions"
        onClick={() => togglePanel("settings")}
      >
        {[prose(info.model), info.effort, context && left(context)].filter(Boolean).join(" · ")}
      </button>
    </footer>
  );
}

function walls(info: Info): string {
  if (info.unenforced) return "No sandbox: none is set up";
  if (!info.backend) return "No sandbox: full access";
  return `Sandbox: ${writes(info)}, ${network(info)}`;
}

function writes({ writable, writesWorkspace, writesBeyond }: Info): string {
  if (writable.length === 0) return "read-only";
  if (!writesWorkspace) return `writes ${counted(writable.length, "path")}`;
  return `writes workspace${writesBeyond ? ` + ${counted(writesBeyond, "path")}` : ""}`;
}

function network({ hosts }: Info): string {
  if (hosts.includes("*")) return "reaches any host";
  return hosts.length > 0 ? `reaches ${counted(hosts.length, "host")}` : "no network";
}

function left({ tokens, window }: NonNullable<View["context"]>): string {
  if (!window) return counted(tokens, "token");
  return `${Math.ceil((Math.max(0, window - tokens) * 100) / window)}% context left`;
}
