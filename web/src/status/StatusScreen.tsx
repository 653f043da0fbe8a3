import { models } from "../api";
import { intervalSeconds, keptReadings, readings, type Reading } from "./metrics";

const whole = (value: number) => Math.round(value).toLocaleString("en");
const bytes = (count: number) => (count >= 1e9 ? `${(count / 1e9).toFixed(1)} GB` : `${Math.round(count / 1e6)} MB`);
const ratio = (part: number, all: number, spell: (value: number) => string) => (all > 0 ? spell(part / all) : "–");

function Tile({ title, value, detail }: { title: string; value: string; detail: string }) {
  return (
    <div class="card tile">
      <dt>{title}</dt>
      <dd>
        <strong>{value}</strong>
        <span class="muted small">{detail}</span>
      </dd>
    </div>
  );
}

/** A bar for each reading, with the latest on the right. */
function Chart({ title, valueOf }: { title: string; valueOf: (now: Reading, before: Reading) => number }) {
  const all = readings.value;
  const values = all.map((now, index) => valueOf(now, all[index - 1] ?? now));
  const peak = Math.max(...values, 0);
  const summary = peak > 0 ? `up to ${whole(peak)}` : "none yet";
  return (
    <section class="card" aria-label={title}>
      <div class="row spread">
        <h2>{title}</h2>
        <span class="muted small">{summary}</span>
      </div>
      <svg
        class="chart"
        viewBox={`0 0 ${keptReadings} 100`}
        preserveAspectRatio="none"
        role="img"
        aria-label={`${title}: ${summary}`}
      >
        {values.map(
          (value, index) =>
            value > 0 && (
              <rect x={keptReadings - values.length + index} width={0.8} y={100 - (96 * value) / peak} height={100}>
                <title>{whole(value)}</title>
              </rect>
            ),
        )}
      </svg>
      <div class="row spread muted small">
        <span>{(keptReadings * intervalSeconds) / 60} minutes ago</span>
        <span>now</span>
      </div>
    </section>
  );
}

// The counters move when a request ends, and start again with the server.
const rate = (tokens: string, seconds: string) => (now: Reading, before: Reading) => {
  const rise = (name: string) => (now.get(name) ?? 0) - (before.get(name) ?? 0);
  return rise(seconds) > 0 ? rise(tokens) / rise(seconds) : 0;
};

export function StatusScreen() {
  const latest = readings.value.at(-1);
  if (!latest)
    return (
      <main>
        <p class="empty muted">Waiting for the server's figures…</p>
      </main>
    );
  const of = (name: string) => latest.get(name) ?? 0;
  const promptTokens = of("prompt_tokens_total") + of("cached_tokens_total");
  return (
    <main class="stack">
      <dl class="tiles">
        <Tile
          title="Memory"
          value={bytes(of("memory_bytes"))}
          detail={`of a budget of ${bytes(of("memory_budget_bytes"))}`}
        />
        <Tile
          title="Queue"
          value={`${of("requests_running")} running`}
          detail={`${of("requests_waiting")} waiting, ${whole(of("requests_total"))} ended`}
        />
        <Tile
          title="Cache hits"
          value={ratio(of("cached_tokens_total"), promptTokens, (share) => `${whole(100 * share)}%`)}
          detail={`of ${whole(promptTokens)} prompt tokens`}
        />
        <Tile
          title="Tokens a step"
          value={ratio(of("generated_tokens_total"), of("steps_total"), (count) => count.toFixed(2))}
          detail="1 without speculation"
        />
      </dl>
      <div class="charts">
        <Chart title="Answer tokens a second" valueOf={rate("generated_tokens_total", "generation_seconds_total")} />
        <Chart title="Prompt tokens a second" valueOf={rate("prompt_tokens_total", "prompt_seconds_total")} />
        <Chart
          title="Requests under way"
          valueOf={(now) => (now.get("requests_running") ?? 0) + (now.get("requests_waiting") ?? 0)}
        />
      </div>
      <section class="card" aria-labelledby="models-title">
        <h2 id="models-title">Models</h2>
        <div class="scroller" role="region" aria-label="Table of models" tabIndex={0}>
          <table>
            <thead>
              <tr>
                {["Model", "For", "Context", "Memory", "Requests", "State"].map((title) => (
                  <th key={title} scope="col">
                    {title}
                  </th>
                ))}
              </tr>
            </thead>
            <tbody>
              {models.value.map(({ id, kind, reads_images, max_model_len }) => (
                <tr key={id}>
                  <th scope="row">{id}</th>
                  <td>
                    {kind ?? "–"}
                    {reads_images && ", images"}
                  </td>
                  <td>{max_model_len === null ? "–" : whole(max_model_len)}</td>
                  <td>{of(`model_loaded ${id}`) ? bytes(of(`model_memory_bytes ${id}`)) : "–"}</td>
                  <td>{whole(of(`model_requests_total ${id}`))}</td>
                  <td>
                    {of(`model_loaded ${id}`) ? (
                      <span class="tag fine">Loaded</span>
                    ) : (
                      <span class="tag">{kind ? "Loads on demand" : "Unavailable"}</span>
                    )}
                  </td>
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      </section>
    </main>
  );
}
