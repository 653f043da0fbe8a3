import { messageOf } from "../api";
import { SchemaVerdict, Switch } from "../controls";
import { constraints, options, toolsIn, type Options } from "./conversation";

const origins = {
  sampled: "one at a time",
  forced: "dictated by the constraint",
  history: "guessed from earlier text",
  grammar: "guessed from the constraint",
  recycled: "guessed from earlier logits",
  draft_model: "guessed by a draft model",
};

export function change(part: Partial<Options>) {
  options.value = { ...options.value, ...part };
}

function mistakeInTools(text: string): string | undefined {
  try {
    if (!Array.isArray(toolsIn(text) ?? [])) return "The tools must be a list.";
  } catch (error) {
    return messageOf(error);
  }
}

export function OptionsPanel() {
  const { system, temperature, constraint, rule, tools } = options.value;
  const mistake = mistakeInTools(tools);
  return (
    <section class="card" aria-labelledby="options-title">
      <h2 id="options-title">Options</h2>
      <label>
        System message
        <textarea rows={2} value={system} onInput={(event) => change({ system: event.currentTarget.value })} />
      </label>
      <label>
        Temperature {temperature.toFixed(1)}
        <input
          type="range"
          min={0}
          max={2}
          step={0.1}
          value={temperature}
          onInput={(event) => change({ temperature: event.currentTarget.valueAsNumber })}
        />
      </label>
      <label>
        Constraint
        <select
          value={constraint}
          onChange={(event) => change({ constraint: event.currentTarget.value as Options["constraint"] })}
        >
          {Object.keys(constraints).map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </label>
      {constraint !== "None" && (
        <textarea
          class="code"
          rows={4}
          spellcheck={false}
          aria-label="The constraint's text"
          placeholder={constraint === "One of" ? "yes, no" : ""}
          value={rule}
          onInput={(event) => change({ rule: event.currentTarget.value })}
        />
      )}
      {constraint === "JSON Schema" && <SchemaVerdict id="rule-verdict" schema={rule} />}
      <label>
        Tools, as OpenAI's JSON
        <textarea
          class="code"
          rows={tools ? 8 : 2}
          spellcheck={false}
          aria-invalid={!!mistake}
          value={tools}
          onInput={(event) => change({ tools: event.currentTarget.value })}
        />
      </label>
      {mistake && (
        <p class="error" role="alert">
          {mistake}
        </p>
      )}
      <Switch on={options.value.origins} onChange={(on) => change({ origins: on })}>
        Colour each token by its origin
      </Switch>
      {options.value.origins && (
        <ul class="legend small">
          {Object.entries(origins).map(([origin, meaning]) => (
            <li key={origin}>
              <span class={`origin ${origin}`}>{origin.replace("_", " ")}</span> <span class="muted">{meaning}</span>
            </li>
          ))}
        </ul>
      )}
    </section>
  );
}
