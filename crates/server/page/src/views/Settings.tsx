/** The thread's model, its permission profile and when it asks, to be changed between turns. */

import { useEffect, useState } from "preact/hooks";
import { act, change } from "../actions.ts";
import type { Info, Offer, Offers, View } from "../protocol.ts";
import { call, explain } from "../server.ts";
import { exact, prose } from "../text.ts";
import { Icon } from "./parts.tsx";

const EFFORTS = ["low", "medium", "high"];
const FULL_ACCESS = ":danger-full-access";

export function Settings({ view: { info, working } }: { view: View }) {
  const [offers, setOffers] = useState<Offers>();
  useEffect(() => {
    act<Offers>({ do: "offers" }).then(setOffers);
  }, []);
  return (
    <fieldset class="body settings" disabled={working}>
      <p class="faint">
        {working
          ? "These can change when the turn has ended."
          : "For this thread, until pinfold stops. Picking a profile drops the thread's grants."}
      </p>
      <h3>Model</h3>
      <Model info={info} />
      <h3>Sandbox</h3>
      <Choice of="profile" offers={offers?.profiles ?? []} inForce={info.profile} />
      <h3>Approvals</h3>
      <Choice of="approvals" offers={offers?.approvals ?? []} inForce={info.approvals} />
    </fieldset>
  );
}

function Model({ info }: { info: Info }) {
  const [name, setName] = useState("");
  const [listed, setListed] = useState<string[] | string>([]);
  useEffect(() => {
    const asked = call<string[]>({ call: "thread", id: info.id, action: { do: "models" } });
    asked.catch(explain).then(setListed);
  }, [info.id]);
  const use = (name: string, effort?: string) => {
    setName("");
    change({ of: "model", name, effort });
  };
  const others = typeof listed === "string" ? [] : listed.filter((it) => it !== info.model);
  const typed = name.trim();
  const found = [info.model, ...others].filter((it) =>
    it.toLowerCase().includes(typed.toLowerCase()),
  );
  return (
    <>
      <input
        type="text"
        aria-label="Model"
        placeholder="Search, or type any name and press Enter"
        spellcheck={false}
        value={name}
        onInput={(event) => setName(event.currentTarget.value)}
        onKeyDown={(event) => event.key === "Enter" && typed && use(typed)}
      />
      <div class="offers models">
        {found.map((it) => (
          <Option key={it} label={it} isInForce={it === info.model} take={() => use(it)} />
        ))}
      </div>
      {typeof listed === "string" && <p class="faint">There is no list. {prose(listed)}</p>}
      <div class="buttons">
        <span class="faint">Effort</span>
        {EFFORTS.map((effort) => (
          <button
            key={effort}
            type="button"
            class="small"
            aria-pressed={effort === info.effort}
            onClick={() => use(info.model, effort)}
          >
            {effort}
          </button>
        ))}
      </div>
    </>
  );
}

interface ChoiceProps {
  of: "profile" | "approvals";
  offers: Offer[];
  inForce: string;
}

/** Buttons, since in a radio group a stray arrow key would switch the sandbox off. */
function Choice({ of, offers, inForce }: ChoiceProps) {
  return (
    <div class="offers">
      {offers.map(({ name, label, summary }) => (
        <Option
          key={name}
          label={label}
          summary={summary}
          isRisky={name === FULL_ACCESS}
          isInForce={name === inForce}
          take={() => change({ of, name })}
        />
      ))}
    </div>
  );
}

interface OptionProps {
  label: string;
  summary?: string;
  isRisky?: boolean;
  isInForce: boolean;
  take: () => void;
}

function Option({ label, summary, isRisky, isInForce, take }: OptionProps) {
  return (
    <button type="button" class="quiet" aria-pressed={isInForce} onClick={take}>
      <Icon name="check" />
      <span class={isRisky ? "bad" : ""}>{exact(label)}</span>
      <span class="faint">{summary}</span>
    </button>
  );
}
