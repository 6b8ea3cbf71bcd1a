/** The screens that stand in for a thread. */

import { openThread } from "../actions.ts";
import type { State } from "../state.ts";
import { prose, sentence } from "../text.ts";

const TITLES = {
  setUp: "Choose a model to get going",
  failed: "The thread could not be opened",
  closed: "This thread is closed",
};

export function Obstacle({ kind, text, id }: NonNullable<State["obstacle"]>) {
  const [first = "", ...rest] = prose(text).split("\n");
  return (
    <section class="screen">
      <h2>{TITLES[kind]}</h2>
      <p>{withCode(sentence(first))}</p>
      {rest.length > 0 && (
        <ul>
          {rest.map((line) => (
            <li key={line}>{withCode(line.trim())}</li>
          ))}
        </ul>
      )}
      {kind === "setUp" && (
        <p class="faint">
          Log in from a terminal, and then try again. For a variable or a flag, start the app anew.
        </p>
      )}
      <div class="buttons">
        <button type="button" class="primary" onClick={() => openThread(id)}>
          {kind === "closed" ? "Open it again" : "Try again"}
        </button>
        {kind === "failed" && id && (
          <button type="button" onClick={() => openThread(id, true)}>
            Fork it
          </button>
        )}
      </div>
    </section>
  );
}

export function Refused() {
  return (
    <main class="screen">
      <h1>This browser is not signed in</h1>
      <p>
        The link that <code>pinfold app</code> prints works once, and only until it stops. Run it
        again for a new one. Your threads and drafts are kept.
      </p>
    </main>
  );
}

/** pinfold's messages put commands between backticks. */
function withCode(text: string) {
  return text.split("`").map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}
