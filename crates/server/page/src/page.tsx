/** Signs in, opens the thread that the address names, and draws the page. */

import { render } from "preact";
import { act, focusOn, openThread } from "./actions.ts";
import { signIn } from "./server.ts";
import { set, state } from "./state.ts";
import { App } from "./views/App.tsx";
import { watch } from "./watch.ts";

function onKey(event: KeyboardEvent) {
  if (event.defaultPrevented || event.isComposing) return;
  const withControl = event.ctrlKey || event.metaKey;
  const key = event.key.toLowerCase();
  if (withControl && key === "k") {
    set({ drawer: true });
    focusOn("#search");
  } else if (withControl && event.shiftKey && key === "o") {
    openThread(null);
  } else if (withControl && key === ".") {
    focusOn(".question");
  } else if (key !== "escape" || event.repeat) {
    return;
  } else if (state.drawer || state.panel) {
    set(state.drawer ? { drawer: false } : { panel: null });
    focusOn("#draft");
  } else if (state.view?.working) {
    act({ do: "interrupt" });
  }
  event.preventDefault();
}

const address = new URLSearchParams(location.hash.slice(1));
const token = address.get("token");
if (token) {
  history.replaceState(null, "", "/");
  await signIn(token);
}
addEventListener("keydown", onKey);
// A new link pasted into this tab differs only after the `#`, so the browser loads nothing.
addEventListener("hashchange", () => location.reload());
render(<App />, document.body);
openThread(address.get("thread"));
watch();
