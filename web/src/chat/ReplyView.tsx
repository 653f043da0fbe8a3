import { useSignal } from "@preact/signals";
import { CodeButton } from "../CodeButton";
import { answer, options, requestOf, turns, type Question, type Reply } from "./conversation";
import { Markdown } from "./Markdown";

interface Props {
  reply: Reply;
  before: (Question | Reply)[];
  state: "writing" | "last" | "earlier";
}

function Calls({ reply, before, state }: Props) {
  const results = useSignal<Record<string, string>>({});
  const open = state === "last" && reply.ending === "complete";
  const submit = (event: Event) => {
    event.preventDefault();
    void answer([
      ...before,
      { ...reply, calls: reply.calls.map((call) => ({ ...call, result: results.value[call.id] ?? "" })) },
    ]);
  };
  return (
    <form class="calls" onSubmit={submit}>
      {reply.calls.map(({ id, name, arguments: given, result }) => (
        <div key={id} class="call">
          <pre>
            <strong>{name}</strong> {given}
          </pre>
          {result !== undefined && <pre class="muted">→ {result}</pre>}
          {open && (
            <input
              aria-label={`Result of ${name}`}
              placeholder="Type the tool's result"
              onInput={(event) => (results.value = { ...results.value, [id]: event.currentTarget.value })}
            />
          )}
        </div>
      ))}
      {open && <button class="primary">Send the results</button>}
    </form>
  );
}

export function ReplyView(props: Props) {
  const { reply, before, state } = props;
  const { timings } = reply;
  const constrained = ["json_schema", "structured_outputs", "grammar"].some((field) => field in reply.fields);
  return (
    <article class="turn" aria-label="Reply" aria-busy={state === "writing"}>
      {options.value.origins ? (
        <p class="tokens">
          {reply.tokens.map(({ text, origin }) => (
            <span class={`origin ${origin}`} title={origin.replace("_", " ")}>
              {text}
            </span>
          ))}
        </p>
      ) : (
        <>
          {reply.reasoning && (
            <details>
              <summary>{state === "writing" && !reply.text ? "Thinking…" : "Reasoning"}</summary>
              <Markdown text={reply.reasoning} />
            </details>
          )}
          {reply.text && (constrained ? <pre>{reply.text}</pre> : <Markdown text={reply.text} />)}
        </>
      )}
      {reply.calls.length > 0 && <Calls {...props} />}
      {state === "writing" && reply.tokens.length === 0 && (
        <p>
          <span class="tag busy">Reading</span>
        </p>
      )}
      {reply.error && (
        <p class="error" role="alert">
          {reply.error}
        </p>
      )}
      {state !== "writing" && (
        <div class="row small muted">
          {reply.ending === "cut" && <span class="tag doubt">Cut short</span>}
          {reply.ending === "stopped" && <span class="tag">Stopped</span>}
          {timings && (
            <span>
              {timings.predicted_n} tokens · {timings.predicted_per_second.toFixed(0)} a second ·{" "}
              {(timings.predicted_n / Math.max(timings.steps, 1)).toFixed(2)} a step
            </span>
          )}
          {state === "last" && (
            <button class="quiet" onClick={() => void answer(turns.value.slice(0, -1))}>
              Retry
            </button>
          )}
          <CodeButton request={() => requestOf(reply, before)} />
        </div>
      )}
    </article>
  );
}
