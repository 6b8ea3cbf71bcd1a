/** The thread's sandbox in full, its running commands, and the page's keys. */

import { Fragment } from "preact";
import { useEffect, useState } from "preact/hooks";
import { act } from "../actions.ts";
import type { Info, RunningCommand, View } from "../protocol.ts";
import { exact } from "../text.ts";

const APPROVALS = {
  untrusted: "Asks unless a command is known to be safe",
  "on-request": "Asks when the sandbox is in the way",
  never: "Never asks, so a denial stands",
};
const KEYS: Fact[] = [
  ["Enter", "Send, or steer the running turn"],
  ["Shift Enter", "New line"],
  ["! command", "Run it in the sandbox"],
  ["@ name", "Search for a file"],
  ["Esc", "Close a panel, or else interrupt"],
  ["Ctrl .", "Go to the open question"],
  ["Ctrl K", "Search the threads"],
  ["Ctrl Shift O", "New thread"],
];

type Fact = [name: string, value: string];

export function Details({ view: { info, rows } }: { view: View }) {
  const [commands, setCommands] = useState<RunningCommand[]>([]);
  const running = rows.filter((row) => row.kind === "command" && row.open).length;
  const lastKey = rows.at(-1)?.key;
  useEffect(() => {
    if (running === 0) return setCommands([]);
    act<RunningCommand[]>({ do: "commands" }).then((found) => setCommands(found ?? []));
  }, [running, lastKey]);

  return (
    <div class="body">
      <Facts facts={facts(info)} />
      {commands.length > 0 && <h3>Running commands</h3>}
      {commands.map(({ session, line }) => (
        <p key={session} class="stoppable">
          <code class="exact">{exact(line)}</code>
          <button type="button" class="small" onClick={() => act({ do: "stop", session })}>
            Stop
          </button>
        </p>
      ))}
      <h3>Keys</h3>
      <Facts facts={KEYS} />
      <p class="faint">Closing the thread ends its turn and its commands, and drops its grants.</p>
      <div class="buttons">
        <button type="button" onClick={() => act({ do: "close" })}>
          Close the thread
        </button>
        <a href="/licenses.txt" target="_blank" rel="noopener">
          Licences
        </a>
      </div>
    </div>
  );
}

function Facts({ facts }: { facts: Fact[] }) {
  return (
    <dl>
      {facts.map(([name, value]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>{exact(value)}</dd>
        </Fragment>
      ))}
    </dl>
  );
}

function facts(info: Info): Fact[] {
  const listed = (all: string[]) => all.join("\n") || "nothing";
  const without = info.unenforced ? `${info.profile} is not enforced` : "commands have full access";
  const sandbox: Fact[] = info.backend
    ? [
        ["Sandbox", `${info.profile}, enforced by ${info.backend}`],
        ["Writable", listed(info.writable)],
        ["Network", info.network],
        ["Hidden here", listed(info.hidden)],
      ]
    : [["Sandbox", `None: ${without}`]];
  return [
    ...sandbox,
    ["Withheld", listed(info.withheld)],
    ["Approvals", APPROVALS[info.approvals]],
    ["Model", `${info.model} from ${info.provider}`],
    ["Folder", info.workspace],
    ["Thread", info.id],
  ];
}
