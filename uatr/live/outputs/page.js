// Names reach the page only through textContent and text nodes, so they are never markup.
const POLL_MS = 1000;
const ANSWER_WITHIN_MS = 5000;
const SILENT_RUNNER_S = 8; // it sends a heartbeat every 2 s
const RESTART_NOTICE_S = 600;
const TRENDS = { louder: "Getting louder", steady: "Steady in level", fading: "Fading" };
const SENSOR_FAULTS = {
  stalled: "No audio is arriving",
  unplugged: "The audio device is missing",
  dead: "The hydrophone gives no signal",
};

const byId = (id) => document.getElementById(id);
const percent = (share) => (share == null ? "–" : `${Math.round(100 * share)}%`);
const clock = (time, seconds) => (time ? `${time.slice(11, 19)} UTC` : `${length(seconds)} into the run`);
const dated = (time, seconds) => (time ? `${time.slice(0, 10)} ${clock(time)}` : clock(time, seconds));

function length(seconds) {
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

function write(id, text) {
  // Only when it differs, so that a screen reader does not repeat it.
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function drawCochleagram({ columns, centres_hz: centres }) {
  const canvas = byId("cochleagram");
  const levels = Uint8Array.from(atob(columns), (letter) => letter.charCodeAt(0));
  const rows = (canvas.height = centres.length);
  const sorted = levels.filter((level) => level > 0).sort(); // 0 is where no audio came
  const high = sorted[Math.floor(0.999 * sorted.length)];
  const low = Math.min(high - 30, Math.max(high - 90, sorted[Math.floor(0.02 * sorted.length)]));
  const image = new ImageData(canvas.width, rows);
  levels.forEach((level, index) => {
    if (level === 0) return;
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
  const words = { none: "no ship on AIS", no_coverage: "AIS not known", several: "several ships, the likeliest " };
  const ship = mmsi ? `${name ?? `MMSI ${mmsi}`} at ${Math.round(range)} m` : "";
  return ais ? `; ${words[ais] ?? ""}${ship}` : "";
}

function fault(headline, cause) {
  return { kind: "fault", headline, detail: `${cause} It is not known whether a vessel is there.` };
}

/** What the operator reads first. Its `kind` is fault, waiting, quiet or vessel. */
function answerOf({ sensor, window: latest, passages: [newest], age_s: age }) {
  if (age > SILENT_RUNNER_S) return fault("The runner has stopped working", `It has said nothing for ${length(age)}.`);
  if (sensor?.state in SENSOR_FAULTS) {
    return fault(SENSOR_FAULTS[sensor.state], `For ${length(sensor.for_s)}: ${sensor.problem.replace(/\.$/, "")}.`);
  }
  if (!latest || latest.label === "no_signal") return { kind: "waiting", headline: "Waiting for audio", detail: "" };
  if (newest?.open && newest.heard !== false) return vesselAnswer(newest);
  return { kind: "quiet", headline: "No vessel heard", detail: newest ? lastVessel(newest) : "" };
}

function vesselAnswer(passage) {
  const type = passage.label === "vessel" ? "type not sure" : passage.label;
  const trend = passage.trend ? `${TRENDS[passage.trend]}. ` : "";
  const since = `Since ${clock(passage.time, passage.start_s)} (${length(passage.end_s - passage.start_s)})`;
  const confidence = `confidence ${percent(passage.confidence)}${passage.label === "vessel" ? " that it is a vessel" : ""}`;
  return { kind: "vessel", headline: `Vessel heard: ${type}`, detail: `${trend}${since}, ${confidence}${aisMatch(passage)}.` };
}

function lastVessel({ open, label, end_time: time, end_s: seconds }) {
  if (open) return `The ${label} has faded or gone. It was last heard at ${clock(time, seconds)}.`;
  return time ? `The last passage (${label}) ended ${dated(time)}.` : "";
}

function passageText(passage, answer) {
  let progress = passage.cut_short ? ", cut short when the runner stopped" : "";
  if (passage.open) {
    progress = answer.kind === "vessel" ? " so far" : `, last heard at ${clock(passage.end_time, passage.end_s)}`;
  }
  const span = `${dated(passage.time, passage.start_s)}, for ${length(passage.end_s - passage.start_s)}${progress}`;
  return ` ${span}, confidence ${percent(passage.confidence)}${aisMatch(passage)}`;
}

function showPassages({ passages }, answer) {
  // Rows are updated in place, so that a clip goes on playing.
  const list = byId("events");
  const keys = passages.map((passage) => passage.key);
  [...list.children].filter((row) => !keys.includes(row.id)).forEach((row) => row.remove());
  passages.forEach((passage, place) => {
    if (!byId(passage.key)) {
      const src = `clips/${passage.key}.flac${location.search}`;
      const clip = passage.clip ? [make("audio", { controls: true, preload: "none", src })] : [];
      list.insertBefore(make("li", { id: passage.key }, make("span"), ...clip), list.children[place] ?? null);
    }
    const row = byId(passage.key);
    if (!passage.clip) row.querySelector("audio")?.remove();
    const text = passageText(passage, answer);
    if (row.firstChild.textContent !== passage.label + text) {
      row.firstChild.replaceChildren(make("strong", {}, passage.label), text);
    }
  });
}

function listNote({ passages, has_more: hasMore, has_log: hasLog, history_problem: problem }) {
  const notes = hasMore ? [`Only the newest ${passages.length} passages are shown.`] : [];
  if (!hasLog) notes.push("The runner has no --log, so this list begins again at each restart.");
  else if (problem) notes.push(`Earlier passages cannot be read from the log: ${problem}.`);
  else if (hasMore) notes.push("The command uatr log exports them all.");
  return notes.join(" ");
}

function showScores(labels, scores) {
  const rows = labels.map((label) => {
    const bar = make("progress", { value: scores?.[label] ?? 0 });
    return make("div", {}, make("span", {}, label), bar, make("span", {}, percent(scores?.[label])));
  });
  byId("scores").replaceChildren(...rows);
}

function lostAudio({ sensor, gap }) {
  const total = `${(sensor?.lost_s ?? 0).toFixed(1)} s`;
  if (!gap) return total;
  // Dropouts take only `lost_s` out of their span. Any other gap takes all of it.
  const seconds = gap.lost_s ?? gap.end_s - gap.start_s;
  return `${total}; most recently ${seconds.toFixed(2)} s, from ${clock(gap.time, gap.start_s)}`;
}

function failingOutputs({ status }) {
  const failing = Object.entries(status?.outputs ?? {}).filter(([, output]) => output.problem);
  return failing.map(([name, output]) => `${name}: ${output.problem}`).join("; ");
}

function healthOf(state, answer) {
  const { status, window: latest } = state;
  const hearing = { fault: `FAULT. ${answer.headline}.`, waiting: "waiting for audio" };
  const load = status?.load == null || !status.windows ? "" : `, ${percent(status.load)} of a core`;
  return {
    Hydrophone: hearing[answer.kind] ?? `working, ${latest.level_db} ${latest.unit ?? "dBFS"}`,
    Source: status?.source ?? "–",
    "Audio lost": lostAudio(state),
    Runner: `up for ${length(state.running_s)}${status ? `, ${Math.round(status.memory_mb)} MB` : ""}${load}`,
    Outputs: failingOutputs(state) || "no fault reported",
    ...(status?.ais && { AIS: status.ais.problem ?? "working" }),
  };
}

function show(state, answer, health) {
  const isLive = answer.kind === "vessel" || answer.kind === "quiet";
  byId("answer").className = answer.kind;
  write("headline", answer.headline);
  write("detail", answer.detail);
  document.title = `${answer.headline} · uatr`;
  byId("plot").classList.toggle("old", !isLive);
  write("plot-end", isLive ? "now" : "not live");
  byId("health").replaceChildren(...Object.entries(health).flatMap(([k, v]) => [make("dt", {}, k), make("dd", {}, v)]));
  if (!state) return;
  byId("simulated").hidden = !state.simulated;
  showScores(state.labels, isLive ? state.window.scores : null);
  drawCochleagram(state);
  showPassages(state, answer);
  write("list-note", listNote(state));
}

let firstRun = null;
let lastState = null;
let answeredMs = Date.now();

function showAnswered(state) {
  firstRun ??= state.run;
  lastState = state;
  answeredMs = Date.now();
  const answer = answerOf(state);
  show(state, answer, healthOf(state, answer));
  const hasRestarted = state.run !== firstRun && state.running_s < RESTART_NOTICE_S;
  const notices = hasRestarted ? [`The runner restarted ${length(state.running_s)} ago.`] : [];
  if (failingOutputs(state)) notices.push("An output has a fault: see Health.");
  showNotice(notices.join(" "));
}

function showUnanswered(headline, cause) {
  show(lastState, fault(headline, cause), { Hydrophone: "not known", Runner: "not known" });
  showNotice("");
}

function showNotice(text) {
  write("notice", text);
  byId("notice").hidden = !text;
}

async function poll() {
  try {
    const response = await fetch(`state.json${location.search}`, { signal: AbortSignal.timeout(ANSWER_WITHIN_MS) });
    if (response.status === 403) {
      showUnanswered("The token was refused", "Open the page again with the runner's new token after ?token= in its address.");
    } else {
      showAnswered(await response.json());
    }
  } catch {
    const silence = length((Date.now() - answeredMs) / 1000);
    showUnanswered("The runner does not answer", `Nothing has come for ${silence}. The runner or the link to it is down.`);
  }
  setTimeout(poll, POLL_MS);
}

poll();
