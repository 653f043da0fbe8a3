import { signal, useSignal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { dataUrlOf, largestFile, model } from "../api";
import { FileButton } from "../controls";
import { answer, turns, underWay, type Options } from "./conversation";
import { change, OptionsPanel } from "./OptionsPanel";
import { ReplyView } from "./ReplyView";

const json = (value: unknown) => JSON.stringify(value, null, 1);
const record = (properties: object) => ({ type: "object", properties, required: Object.keys(properties) });
const weather = {
  name: "get_weather",
  description: "Gives the weather in a city",
  parameters: record({ city: { type: "string" } }),
};
const examples: [title: string, text: string, options: Partial<Options>][] = [
  ["A plain question", "List three tips for a first hike.", {}],
  [
    "An answer under a schema",
    "Maria Santos stays in Lisbon for 3 nights.",
    {
      constraint: "JSON Schema",
      rule: json(record({ guest: { type: "string" }, city: { type: "string" }, nights: { type: "integer" } })),
      origins: true,
    },
  ],
  ["A tool call", "What is the weather in Oslo?", { tools: json([{ type: "function", function: weather }]) }],
];

// It outlives a visit to another screen.
const draft = signal({ text: "", images: [] as string[] });

function say(text: string, images: string[] = []) {
  void answer([...turns.value, { role: "user", text, images }]);
}

function Composer() {
  const complaint = useSignal("");
  const { text, images } = draft.value;
  const attach = async (files: File[]) => {
    if (files.length === 0) return;
    const usable = files.filter((file) => /^image\/(png|jpeg|webp|gif)$/.test(file.type) && file.size <= largestFile);
    if (!model.value?.reads_images) return void (complaint.value = "This model reads only text.");
    complaint.value = usable.length < files.length ? "An image must be a PNG, JPEG, WebP or GIF of at most 12 MB." : "";
    const added = await Promise.all(usable.map(dataUrlOf));
    draft.value = { ...draft.value, images: [...draft.value.images, ...added] };
  };
  const submit = (event: Event) => {
    event.preventDefault();
    if (!text.trim() || underWay.value) return;
    draft.value = { text: "", images: [] };
    complaint.value = "";
    say(text, images);
  };
  return (
    <form
      class="composer"
      onSubmit={submit}
      onPaste={(event) => void attach([...(event.clipboardData?.files ?? [])])}
      onDrop={(event) => void attach([...(event.dataTransfer?.files ?? [])])}
    >
      {images.length > 0 && (
        <div class="row">
          {images.map((url, index) => (
            <button
              key={index}
              type="button"
              class="quiet"
              onClick={() => (draft.value = { text, images: images.filter((_, other) => other !== index) })}
            >
              <img class="thumbnail" src={url} alt={`Remove image ${index + 1}`} /> ×
            </button>
          ))}
        </div>
      )}
      {complaint.value && (
        <p class="error" role="alert">
          {complaint}
        </p>
      )}
      <textarea
        rows={2}
        aria-label="Message"
        placeholder="Write a message. Enter sends it, and Shift+Enter starts a new line."
        value={text}
        onInput={(event) => (draft.value = { text: event.currentTarget.value, images })}
        onKeyDown={(event) => {
          if (event.key === "Escape") underWay.value?.stop();
          if (event.key === "Enter" && !event.shiftKey && !event.isComposing) submit(event);
        }}
      />
      <div class="row spread">
        <div class="row">
          {model.value?.reads_images && (
            <FileButton accept="image/*" onFiles={(files) => void attach(files)}>
              Add an image
            </FileButton>
          )}
          <button
            type="button"
            class="quiet"
            disabled={!!underWay.value || turns.value.length === 0}
            onClick={() => (turns.value = [])}
          >
            New chat
          </button>
        </div>
        {underWay.value ? (
          <button key="stop" type="button" onClick={underWay.value.stop}>
            Stop
          </button>
        ) : (
          <button key="send" class="primary" disabled={!text.trim()}>
            Send
          </button>
        )}
      </div>
    </form>
  );
}

function Starters() {
  return (
    <div class="empty">
      <p>
        <strong>Ask anything, or try one of these</strong>
      </p>
      <div class="row">
        {examples.map(([title, text, chosen]) => (
          <button
            key={title}
            onClick={() => {
              change({ constraint: "None", tools: "", origins: false, ...chosen });
              say(text);
            }}
          >
            {title}
          </button>
        ))}
      </div>
    </div>
  );
}

export function ChatScreen() {
  const log = useRef<HTMLDivElement>(null);
  const following = useRef(true); // until the reader scrolls up
  const all = underWay.value ? [...turns.value, underWay.value.reply] : turns.value;
  useLayoutEffect(() => {
    if (following.current && log.current) log.current.scrollTop = log.current.scrollHeight;
  });
  return (
    <main class="split chat">
      <section class="card talk" aria-label="Conversation">
        <div
          ref={log}
          class="log"
          role="log"
          aria-label="Messages"
          tabIndex={0}
          onScroll={({ currentTarget: view }) =>
            (following.current = view.scrollHeight - view.scrollTop - view.clientHeight < 40)
          }
        >
          {all.length === 0 && <Starters />}
          {all.map((turn, index) =>
            turn.role === "user" ? (
              <article key={index} class="turn question" aria-label="Your message">
                {turn.images.map((url) => (
                  <img src={url} alt="Your image" />
                ))}
                <p>{turn.text}</p>
              </article>
            ) : (
              <ReplyView
                key={index}
                reply={turn}
                before={all.slice(0, index)}
                state={index < all.length - 1 ? "earlier" : underWay.value ? "writing" : "last"}
              />
            ),
          )}
        </div>
        <Composer />
      </section>
      <OptionsPanel />
    </main>
  );
}
