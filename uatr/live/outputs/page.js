// Names reach the page only through textContent and text nodes, so they are never markup.
const byId = (id) => document.getElementById(id);
const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);
const when = (time, seconds) => (time ? `${time.slice(11, 19)} UTC` : `${Math.round(seconds)} s`);

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function drawCochleagram({ columns, centres_hz: centres }) {
  const canvas = byId("cochleagram");
  const levels = Uint8Array.from(atob(columns), (letter) => letter.charCodeAt(0));
  const rows = (canvas.height = centres.length);
  const sorted = levels.toSorted();
  const high = sorted[Math.floor(0.999 * sorted.length)];
  const low = Math.min(high - 30, Math.max(high - 90, sorted[Math.floor(0.02 * sorted.length)]));
  const image = new ImageData(canvas.width, rows);
  levels.forEach((level, index) => {
    const x = canvas.width - levels.length / rows + Math.floor(index / rows);
    const heat = Math.max(0, (level - low) / (high - low));
    const colour = [255 * heat ** 3, 240 * heat ** 1.2, 40 + 160 * Math.sin(2.3 * heat), 255];
    image.data.set(colour, 4 * ((rows - 1 - (index % rows)) * canvas.width + x));
  });
  canvas.getContext("2d").putImageData(image, 0, 0);
  const ticks = [1, 2 / 3, 1 / 3, 0].map((place) => centres[Math.round(place * (rows - 1))]);
  byId("axis").replaceChildren(...ticks.map((hz) => make("span", {}, `${hz} Hz`)));
}

function aisMatch({ ais, mmsi, vessel_name: name, cpa_m: range }) {
  const words = { none: "no AIS", no_coverage: "AIS not known", several: "several ships, the likeliest " };
  const ship = mmsi ? `${name ?? `MMSI ${mmsi}`} at ${Math.round(range)} m` : "";
  return ais ? `; ${words[ais] ?? ""}${ship}` : "";
}

function showEvents(events) {
  // Rows are updated in place, so that a clip goes on playing.
  const list = byId("events");
  const keys = events.map((event) => `event-${event.event}-${event.start_s}`);
  [...list.children].filter((row) => !keys.includes(row.id)).forEach((row) => row.remove());
  events.forEach((event, place) => {
    if (!byId(keys[place])) {
      const src = `clips/${event.event}.flac${location.search}`;
      const clip = event.clip ? [make("audio", { controls: true, preload: "none", src })] : [];
      list.prepend(make("li", { id: keys[place] }, make("span"), ...clip));
    }
    const until = event.state === "open" ? "now" : when(event.end_time, event.end_s);
    const text = ` ${when(event.time, event.start_s)} to ${until}, confidence ${percent(event.confidence)}`;
    byId(keys[place]).firstChild.replaceChildren(make("strong", {}, event.label), text, aisMatch(event));
  });
}

function show(state) {
  const { window: latest, status } = state;
  byId("simulated").hidden = !state.simulated;
  if (latest) {
    byId("label").textContent = latest.label;
    byId("detail").textContent = `at ${when(latest.time, latest.start_s)}, ${latest.level_db} ${latest.unit ?? "dBFS"}`;
  }
  byId("scores").replaceChildren(
    ...state.labels.map((label) => {
      const value = latest?.scores[label];
      const bar = make("progress", { value: value ?? 0 });
      return make("div", {}, make("span", {}, label), bar, make("span", {}, percent(value)));
    }),
  );
  const failing = Object.entries(status?.outputs ?? {}).filter(([, output]) => output.problem);
  const health = status
    ? {
        Source: status.problem ?? status.source,
        "Audio lost": `${status.lost_s.toFixed(1)} s`,
        "Load, memory": `${percent(status.load)} of a core, ${Math.round(status.memory_mb)} MB`,
        Outputs: failing.map(([name, output]) => `${name}: ${output.problem}`).join("; ") || "all working",
        ...(status.ais && { AIS: status.ais.problem ?? "working" }),
      }
    : { Status: "no report yet" };
  byId("health").replaceChildren(...Object.entries(health).flatMap(([k, v]) => [make("dt", {}, k), make("dd", {}, v)]));
  drawCochleagram(state);
  showEvents(state.events);
  return status?.problem ?? (state.age_s > 15 ? `No result for ${Math.round(state.age_s)} s.` : "");
}

async function poll() {
  const alert = await fetch(`state.json${location.search}`, { signal: AbortSignal.timeout(10000) })
    .then((response) => response.json())
    .then(show, () => "The runner does not answer. What is shown is old.");
  Object.assign(byId("alert"), { textContent: alert, hidden: !alert });
  setTimeout(poll, 1000);
}

poll();
