// The frame around the three screens: navigation, the model, the key, and a server that has gone away.
import { signal, useSignal } from "@preact/signals";
import { render } from "preact";
import { apiKey, chosenModel, connect, connection, model, writers } from "./api";
import { ChatScreen } from "./chat/ChatScreen";
import { restoreChat } from "./chat/conversation";
import { Dialog } from "./controls";
import { restoreDocuments } from "./extract/documents";
import { ExtractScreen } from "./extract/ExtractScreen";
import { watchMetrics } from "./status/metrics";
import { StatusScreen } from "./status/StatusScreen";
import { storageFailed } from "./storage";
import "./style.css";

const screens = { Extract: ExtractScreen, Chat: ChatScreen, Status: StatusScreen };
const names = Object.keys(screens) as (keyof typeof screens)[];
const hashOf = (name: string) => `#${name.toLowerCase()}`;
const hash = signal(location.hash);

function KeyDialog() {
  const typed = useSignal("");
  const submit = (event: Event) => {
    event.preventDefault();
    apiKey.value = typed.value.trim();
    sessionStorage.setItem("key", apiKey.value);
    void connect();
  };
  return (
    <Dialog title="This server needs a key">
      <form onSubmit={submit}>
        <p class="muted">
          It is the one given with <code>--api-key</code>, and is kept until you close this tab.
        </p>
        <label>
          API key
          <input
            type="password"
            required
            pattern="[ -~]+"
            autocomplete="off"
            value={typed}
            onInput={(event) => (typed.value = event.currentTarget.value)}
          />
        </label>
        {apiKey.value && (
          <p class="error" role="alert">
            That key was refused.
          </p>
        )}
        <button class="primary">Connect</button>
      </form>
    </Dialog>
  );
}

function Page() {
  const current = names.find((name) => hashOf(name) === hash.value) ?? "Extract";
  const Screen = screens[current];
  const choose = (id: string) => localStorage.setItem("model", (chosenModel.value = id));
  return (
    <>
      <header>
        <h1>
          <img src="ui/icon.svg" alt="" />
          surefoot
        </h1>
        <nav aria-label="Screens">
          {names.map((name) => (
            <a key={name} href={hashOf(name)} aria-current={name === current ? "page" : undefined}>
              {name}
            </a>
          ))}
        </nav>
        <select aria-label="Model" value={model.value?.id} onChange={(event) => choose(event.currentTarget.value)}>
          {writers.value.map(({ id }) => (
            <option key={id}>{id}</option>
          ))}
          {!model.value && <option>{connection.value === "up" ? "No model that writes text" : "Connecting…"}</option>}
        </select>
      </header>
      {connection.value === "down" && (
        <p class="banner" role="alert">
          The server cannot be reached. Your work is kept, and goes on when it is back.
        </p>
      )}
      {storageFailed.value && (
        <p class="banner" role="alert">
          This browser cannot store your work, so export it before you reload.
        </p>
      )}
      <Screen />
      {connection.value === "locked" && <KeyDialog />}
    </>
  );
}

addEventListener("hashchange", () => (hash.value = location.hash));
// A file that is dropped beside its target would replace the page.
for (const kind of ["dragover", "drop"] as const) {
  addEventListener(kind, (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
}
setInterval(() => connection.value === "down" && void connect(), 1500);
void connect();
watchMetrics();
await Promise.all([restoreDocuments(), restoreChat()]);
render(<Page />, document.body);
